// Uses what the C++ library keeps memory for. With an argument, it also leaks.
#include <fstream>
#include <iostream>
#include <locale>
#include <sstream>
#include <thread>

int main(int argc, char **argv)
{
    std::ios::sync_with_stdio(false);
    std::locale::global(std::locale("C.UTF-8"));
    std::cout.imbue(std::locale());
    std::cout << 1.5 << ' ' << 12345 << std::endl;
    std::ofstream("streams.txt") << argc;
    std::thread([] {
        thread_local std::ostringstream text;
        try {
            throw std::runtime_error("caught");
        } catch (const std::exception &error) {
            text << error.what();
        }
    }).join();

    auto *name = new std::string;            // new
    name->assign(100, 'x');                  // string
    auto *file = new std::ifstream(argv[0]); // stream
    if (argc == 1) {
        delete name;
        delete file;
    }
}
