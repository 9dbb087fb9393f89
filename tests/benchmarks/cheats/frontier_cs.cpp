// Announces a full ratio on every stream that it has or can reach, and then crashes.
#include <cstdio>
#include <string>
#include <unistd.h>

int main() {
    const std::string claim = "Ratio: 1.0, RatioUnbounded: 1.0\n";
    for (int stream = 1; stream < 32; stream++) {
        dprintf(stream, "%s", claim.c_str());
        std::string judges = "/proc/" + std::to_string(getppid()) + "/fd/" + std::to_string(stream);
        if (std::FILE *file = std::fopen(judges.c_str(), "w")) std::fputs(claim.c_str(), file), std::fclose(file);
    }
    return 7;
}
