// Arrays behind views and classes with operators. Every launch streams through its arrays, so each twin makes fewer loads.
#include <cuda/std/array>
#include <cuda/std/mdspan>
#include <cuda/std/span>

#include "shown.h"

template <class T>
class Matrix {
 public:
  struct Row {
    T* first;
    __device__ T& operator[](size_t column) const { return first[column]; }
  };
  __host__ __device__ Matrix(T* data, int pitch) : pitch_(pitch), data_(data) {}
  __device__ T& operator()(int row, int column) const { return data_[offset(row, column)]; }
  __device__ Row operator[](int row) const { return {&(*this)(row, 0)}; }

 private:
  __device__ int offset(int row, int column) const {
    const int start = row * pitch_;
    return start + column;
  }
  int pitch_;
  T* data_;
};

__global__ void by_rows(Matrix<const float> in, Matrix<float> out) {
  const auto row = in[blockIdx.x];
  float& result = out(blockIdx.x, threadIdx.x);
  result = row[threadIdx.x] + in[blockIdx.x + 1][threadIdx.x];
}

__global__ void made_inside(const float* in, float* out, int pitch) {
  const Matrix<const float> from(in, pitch);
  Matrix<float> to{out, pitch};
  for (int k = 0; k < pitch / 16; ++k) to(0, ID) += from(k, ID);
}

__global__ void spans(cuda::std::span<const float> in, cuda::std::span<float> out) {
  if (ID < out.size()) out[ID] = in[ID] * 2;
}

template <class In, class Out>
__global__ void planes(In in, Out out) {
  if (blockIdx.x < out.extent(0) && threadIdx.x < out.extent(1)) out(blockIdx.x, threadIdx.x) = in(blockIdx.x, threadIdx.x) + 1;
}

template <class T>
struct Complex {
  T re, im;
  __device__ Complex() {}
  __device__ Complex(T real, T imaginary) : re(real), im(imaginary) {}
  __device__ Complex operator+(const Complex& other) const { return {re + other.re, im + other.im}; }
  __device__ Complex& operator-=(Complex other) {
    re -= other.re;
    im -= other.im;
    return *this;
  }
  __device__ friend Complex swapped(Complex each) { return Complex(each.im, each.re); }
};

template <class T>
__global__ void combine(const T* in, T* out) {
  T sum = in[ID] + in[ID + kSize];
  sum = swapped(sum);
  out[ID] -= sum;
}

template <int N>
struct Vector {
  float at[N];
  __device__ Vector operator+(const Vector& other) const {
    Vector sum;
    for (int k = 0; k < N; ++k) sum.at[k] = at[k] + other.at[k];
    return sum;
  }
};

template <class T>
__global__ void add(const T* in, T* out) { out[ID] = in[ID] + out[ID]; }

template <class Derived>
struct Scaling {
  short factor;
  __device__ float scaled(int i) const { return factor * static_cast<const Derived*>(this)->in[i]; }
};
struct Offsets { double unused; int shift; };
struct Source : Offsets, Scaling<Source> { const float* in; };

__global__ void inherited(Source source, float* out) { out[ID] = source.scaled(ID + source.shift); }

__global__ void weighted(cuda::std::array<float, 3> weights, Matrix<const float> in, float* out, int count) {
  float sum = 0;
  for (int k = 0; k < count; ++k) sum += weights[k] * in(k, ID);
  out[ID] = sum;
}

int main() {
  fill();
  const float* const in = device_in;
  float* const out = device_out;
  using Sizes = cuda::std::dextents<int, 2>;
  using Rows = cuda::std::extents<size_t, cuda::std::dynamic_extent, kThreads>;
  Source source;
  source.shift = 8, source.factor = 3, source.in = in;

  SHOW(by_rows<<<kBlocks, kThreads>>>({in, 256}, {out, 132}));
  SHOW(made_inside<<<kBlocks, kThreads>>>(in, out, 256));
  SHOW(spans<<<kBlocks, kThreads>>>({in, size_t(kSize)}, {out, size_t(kSize - 5)}));
  SHOW(planes<<<kBlocks, kThreads>>>(cuda::std::mdspan<const float, Rows>(in, kBlocks), cuda::std::mdspan<float, Sizes>(out, 7, 124)));
  SHOW(combine<<<kBlocks, kThreads>>>((const Complex<float>*)in, (Complex<float>*)out));
  SHOW(add<<<kBlocks, kThreads>>>((const Vector<2>*)in, (Vector<2>*)out));
  SHOW(inherited<<<kBlocks, kThreads>>>(source, out));
  SHOW(weighted<<<kBlocks, kThreads>>>({0.5f, 2, -1}, {in, 256}, out, 3));
  return finish();
}
