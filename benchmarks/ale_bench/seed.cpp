// EVOLVE-BLOCK-START
#include <cmath>
#include <cstdio>
#include <vector>

// Starts at address 0, and always goes on to the nearest that is left.
int main() {
    std::vector<int> x, y;
    for (int a, b; std::scanf("%d %d", &a, &b) == 2;) x.push_back(a), y.push_back(b);
    std::vector<bool> called(x.size());
    for (int call = 0, here = 0; call < 100; call++) {
        std::printf("%d\n", here);
        called[here] = true;
        auto distance = [&](int to) { return std::hypot(x[to] - x[here], y[to] - y[here]); };
        int next = -1;
        for (int to = 0; to < int(x.size()); to++)
            if (!called[to] && (next < 0 || distance(to) < distance(next))) next = to;
        here = next;
    }
}
// EVOLVE-BLOCK-END
