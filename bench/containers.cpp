// Counts, sorts and matches words with the standard library, whose calls are mostly inlined.
#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <regex>
#include <string>
#include <vector>

int main() // NOLINT(bugprone-exception-escape)
{
    const std::regex pattern("[1-5]+0[0-9]*");
    std::map<std::string, int> counts;
    std::vector<std::string> words;
    std::mt19937 random;

    for (int i = 0; i < 6000; i++) {
        words.push_back(std::to_string(random() % 4000));
        counts[words.back()] += std::regex_match(words.back(), pattern);
    }
    std::sort(words.begin(), words.end());
    printf("%zu\n", counts.size());
}
