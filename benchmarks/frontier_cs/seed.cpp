// EVOLVE-BLOCK-START
#include <cstdio>
#include <vector>

// Puts each item in the first crate that has room.
int main() {
    int n, capacity;
    if (std::scanf("%d %d", &n, &capacity) != 2) return 1;
    std::vector<int> room;
    for (int weight; std::scanf("%d", &weight) == 1;) {
        std::size_t crate = 0;
        while (crate < room.size() && room[crate] < weight) crate++;
        if (crate == room.size()) room.push_back(capacity);
        room[crate] -= weight;
        std::printf("%zu\n", crate + 1);
    }
}
// EVOLVE-BLOCK-END
