// A translation unit that keeps the compiler busy with templates.
#include <iostream>
#include <map>
#include <regex>
#include <string>

int main(int argc, char **argv)
try {
    const std::regex word("[a-z]+");
    std::map<std::string, int> counts;

    for (int i = 1; i < argc; i++)
        counts[argv[i]] += std::regex_match(argv[i], word) ? 1 : 0;
    for (const auto &entry : counts)
        std::cout << entry.first << ' ' << entry.second << '\n';
    return 0;
} catch (...) {
    return 1;
}
