// Copies words from cin to a file, and that file to cout.
#include <fstream>
#include <iostream>
#include <string>

int main()
{
    std::ofstream out("words");
    for (std::string word; std::cin >> word;)
        out << word << '\n';
    out.close();
    std::ifstream in("words");
    for (std::string line; std::getline(in, line);)
        std::cout << line.size() << ' ' << line << '\n';
}
