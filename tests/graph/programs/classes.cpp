// Holds objects with vtables, one of them renamed, and a vector that has no dynamic type.
#include <litl.h>
#include <vector>

namespace art
{
struct Shape {
    virtual ~Shape() = default;
};
struct Named {
    virtual ~Named() = default;
};
struct Circle : Shape {
    double radius = 1;
};
template <int N> struct Polygon : Shape {
    double corners[N] = {};
};
struct Label : Shape, Named {
};
struct Scene : Shape {
    std::vector<Shape *> shapes;
    Named *title = nullptr;
};
} // namespace art

art::Scene *scene;

static __attribute__((noinline)) void draw()
{
    scene = new art::Scene;
    scene->shapes.reserve(8);
    for (int i = 0; i < 5; i++)
        scene->shapes.push_back(new art::Circle);
    scene->shapes.push_back(new art::Polygon<3>);
    scene->title = new art::Label;
    litl_heap_name(scene->shapes[0], "sun", 0);
    // A given name may be that of a class: the two are one type then.
    litl_heap_name(scene->shapes[1], "art::Scene", 0);
}

int main()
{
    draw();
    return litl_snapshot() != 1;
}
