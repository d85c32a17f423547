// Updates an array of small structs in place, member by member.
#include "benchmark.h"

struct Particle {
  float x, y, vx, vy;
};

template <>
inline constexpr Compare kCompare<Particle> = Compare::kFloats;

__global__ void advance(Particle* particles, float gravity, float dt, unsigned count) {
  unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id < count) {
    Particle& p = particles[id];
    p.vy += gravity * dt;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
  }
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 24, 1 << 13);
  Particle* particles = problem.array<Particle>(n, [](Random& random) {
    return Particle{random.positive(), random.positive(), random.positive(), random.positive()};
  });
  problem.streams(2 * sizeof(Particle) * n);
  problem.launch([=] { advance<<<blocks_for(n, 128), 128>>>(particles, 9.81f, 0.01f, n); });
}
