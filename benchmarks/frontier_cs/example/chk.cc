// Called as testlib's checkers are, with the input, the output and the jury's answer, and with the same exit codes.
#include <cstdio>
#include <cstdlib>
#include <vector>

int capacity;
std::vector<int> weights;

[[noreturn]] void reject(const char *why) {
    std::fputs(why, stderr);
    std::exit(1);
}

int crates_in(const char *path) {
    std::FILE *file = std::fopen(path, "r");
    int n = weights.size(), used = 0;
    std::vector<int> load(n + 1);
    for (int weight : weights) {
        int crate;
        if (std::fscanf(file, "%9d", &crate) != 1 || crate < 1 || crate > n) reject("A crate's number is not in 1..n.");
        used += load[crate] == 0;
        if ((load[crate] += weight) > capacity) reject("A crate is overfull.");
    }
    if (char extra; std::fscanf(file, " %c", &extra) == 1) reject("There is more output than items.");
    return used;
}

int main(int, char **paths) {
    std::FILE *input = std::fopen(paths[1], "r");
    if (std::fscanf(input, "%*d %d", &capacity) != 1) return 3;
    for (int weight; std::fscanf(input, "%d", &weight) == 1;) weights.push_back(weight);
    int used = crates_in(paths[2]), fewest = crates_in(paths[3]);
    std::fprintf(stderr, "Crates: %d. Ratio: %.4f", used, double(fewest) / used);
    return 7;
}
