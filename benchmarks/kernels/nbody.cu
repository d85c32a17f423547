// Gravity between all pairs. The work grows with the square of the data, which therefore fits in the L2 cache.
#include "benchmark.h"

template <>
inline constexpr Compare kCompare<float3> = Compare::kFloats;

__device__ float3 attract(float4 self, float4 other, float3 acceleration) {
  float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
  float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
  float pull = other.w * inverse * inverse * inverse;
  return make_float3(acceleration.x + dx * pull, acceleration.y + dy * pull, acceleration.z + dz * pull);
}

__global__ void accelerate(const float4* bodies, float3* velocities, float dt, int n) {
  int i = blockDim.x * blockIdx.x + threadIdx.x;
  if (i >= n) return;
  float4 self = bodies[i];
  float3 acceleration = {0.0f, 0.0f, 0.0f};
  for (int j = 0; j < n; j++) acceleration = attract(self, bodies[j], acceleration);
  velocities[i].x += dt * acceleration.x;
  velocities[i].y += dt * acceleration.y;
  velocities[i].z += dt * acceleration.z;
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 16, 1 << 9), threads = problem.size(256, 64);
  // The masses add up to about 1.5, so no velocity comes near zero, where its relative error would be large.
  const float4* bodies = problem.array<float4>(n, [=](Random& random) {
    return float4{random.positive(), random.positive(), random.positive(), random.positive() / n};
  });
  float3* velocities = problem.array<float3>(
      n, [](Random& random) { return float3{random.positive(), random.positive(), random.positive()}; });
  problem.launch([=] { accelerate<<<blocks_for(n, threads), threads>>>(bodies, velocities, 0.1f, n); });
}
