// One wide load and one wide store for each particle.
#include "benchmark.h"

__global__ void advance_vector4(float4* particles, float gravity, float dt, unsigned count) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= count) return;
  float4 p = particles[id];
  p.w += gravity * dt;
  p.x += p.z * dt;
  p.y += p.w * dt;
  particles[id] = p;
}

void describe(Problem& problem) {
  const auto particles = problem.next<float4>();
  problem.launch([=] { advance_vector4<<<blocks_for(particles.count, 256), 256>>>(particles.data, 9.81f, 0.01f, particles.count); });
}
