// Thrust picks other kernels for each architecture, and they use much of PTX.
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>

#include "check.h"

struct IsOdd {
  __host__ __device__ bool operator()(int value) const { return value % 2; }
};

int main() {
  const int n = 30001;
  thrust::host_vector<int> host(n);
  for (int i = 0; i < n; ++i) host[i] = noise(i, 1000);
  thrust::device_vector<int> device = host, odd(n);
  EXPECT(thrust::reduce(device.begin(), device.end()) == std::accumulate(host.begin(), host.end(), 0));
  EXPECT(thrust::copy_if(device.begin(), device.end(), odd.begin(), IsOdd()) - odd.begin() ==
         std::count_if(host.begin(), host.end(), IsOdd()));

  thrust::transform(device.begin() + 1, device.end(), device.begin() + 1, device.begin() + 1, cuda::std::plus<int>());
  thrust::sort(device.begin(), device.end());
  thrust::inclusive_scan(device.begin(), device.end(), device.begin());
  for (int i = 1; i < n; ++i) host[i] *= 2;
  std::sort(host.begin(), host.end());
  std::partial_sum(host.begin(), host.end(), host.begin());
  EXPECT(thrust::host_vector<int>(device) == host);
  return finish();
}
