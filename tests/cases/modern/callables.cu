// Kernels that call lambdas and functors. Every launch streams through its arrays, so each twin makes fewer loads.
#include "shown.h"

template <class Body>
__global__ void each(int n, Body body) {
  if (ID < n) body(ID);
}

template <class Body>
__global__ void each_in_strides(int n, Body body) {
  for (int i = ID; i < n; i += blockDim.x * gridDim.x) body(i);
}

template <class Map>
__global__ void transform(const float* in, float* out, int n, Map map) {
  const int i = ID;
  if (i < n) out[i] = map(in[i]);
}

template <class Body, class... Arrays>
__global__ void each_of(Body body, Arrays... arrays) { body(arrays[ID]...); }

template <class Body>
void launch(Body body) { each<<<kBlocks, kThreads>>>(kSize - 3, body); }

__device__ float halved(float value) { return value / 2; }

__device__ float applied(float (*function)(float), float value) { return function(value); }

__global__ void lambdas_inside(const float* in, float* out, int n) {
  const int i = ID;
  float sum = 0;
  const auto add = [&](int offset) { sum += in[i + offset]; };
  const auto before = [=, twice = 2 * n] { return sum + twice; };
  add(0);
  add(n);
  out[i] = applied(halved, sum) + applied([](auto each) { return -each; }, before());
}

struct Clamp {
  float low = -0.5f, high;
  __device__ float operator()(float value) const {
    if (value < low) return low;
    return value > high ? high : value;
  }
};

struct Counting {
  int calls;
  const float* in;
  float* out;
  __device__ void operator()(int i) {
    out[i] = in[i] + calls;
    ++calls;
  }
};

struct Field {
  const float* in;
  float* out;
  char sign;
  void update(float step) {
    launch([=, *this] __device__(int i) { out[i] += sign * step * in[i]; });
  }
};

template <class T>
void in_a_template(const T* in, T* out, T gain) {
  if constexpr (sizeof(T) == 1) launch([=] __device__(int i) { out[i] = 0; });
  launch([=] __device__(int i) { out[i] = gain * in[i]; });
}

int main(int argc, char**) {
  fill();
  const float* const in = device_in;
  float* const out = device_out;
  const float gain = 1.5f * argc, bias = 0.25f * argc;
  const int kShift = 4;
  constexpr float kThird = 1 / 3.f;
  const auto on_the_host = [&](int i) { return i + argc; };
  const auto inner = [=] __device__(float value) { return value * kThird + bias; };
  const int limit = on_the_host(700);

  SHOW(launch([=] __device__(int i) { out[i] = gain * in[i] + bias; }));
  SHOW(launch([=] __device__(int i) { out[i] = bias * in[i] + gain; }));
  SHOW(launch([=] __host__ __device__(int i) { out[i] = kThird * in[i + kShift] - sizeof(gain) + bias; }));
  SHOW(launch([bias, out, gain, in] __device__(long i) { out[i] = in[i] * gain - bias; }));
  SHOW(launch([=, product = gain * bias] __device__(auto i) { out[i] = in[i] + product; }));
  SHOW(launch([=] __device__(int i) { out[i] = inner(in[i]) * gain; }));
  SHOW(launch([=] __device__(int i) { out[i] = [=] { return in[i] * gain - bias; }(); }));
  SHOW(launch([=] __device__(int i) {
    constexpr int kOne = 1, kOther = kShift;
    out[i] = gain * in[i + kOne * kOther] - bias + in[i + 2 * kShift];
  }));
  SHOW(each_in_strides<<<kBlocks, kThreads>>>(4 * kSize, [=] __device__(int i) {
    if (i < limit) return;
    out[i] = in[i];
  }));
  SHOW(each_in_strides<<<kBlocks, kThreads>>>(4 * kSize, Counting{argc, in, out}));
  SHOW(transform<<<kBlocks, kThreads>>>(in, out, kSize, Clamp{-0.25f, gain}));
  SHOW(each_of<<<kBlocks, kThreads>>>([] __device__(float& to, float one, const float& other) { to = one - other; }, out, in, in + 4));
  SHOW(lambdas_inside<<<kBlocks, kThreads>>>(in, out, kSize));
  SHOW(Field{in, out, -1}.update(gain));
  SHOW(in_a_template(in, out, gain));
  return finish();
}
