// Moves neighbouring elements in one access, and tests when that is possible. Written as copies.cuh is.
// Calls are qualified, or they could find the user's functions.
namespace clangpass {

// The widest access that divides so many bytes.
template <unsigned long long Bytes>
struct Width { static const unsigned value = Bytes % 16 ? Bytes & (0 - Bytes) : 16; };

template <class T, unsigned N>
struct alignas(Width<sizeof(T) * N>::value) Run {
  T at[N];
};

__device__ __forceinline__ unsigned low_bits(const volatile void* address) {
  return unsigned(reinterpret_cast<unsigned long long>(address));
}

// Zero for a pointer that is aligned for N elements.
template <unsigned N, class T>
__device__ __forceinline__ unsigned misalignment(const T* address) { return ::clangpass::low_bits(address) % alignof(Run<T, N>); }

template <unsigned N, class T>
__device__ __forceinline__ bool is_aligned(const T* address) { return ::clangpass::misalignment<N>(address) == 0; }

// As subscripts: -1 is not 4294967295.
template <class I>
__device__ __forceinline__ bool is_same(I left, I right) { return left == right; }
template <class I, class J>
__device__ __forceinline__ bool is_same(I left, J right) { return (unsigned long long)left == (unsigned long long)right; }

template <unsigned K, class I>
__device__ __forceinline__ bool follow(I) { return true; }
template <unsigned K, class I, class J, class... Rest>
__device__ __forceinline__ bool follow(I first, J next, Rest... rest) {
  return ::clangpass::is_same(I(first + K), next) & ::clangpass::follow<K + 1>(first, rest...);
}

// Whether N indices count up from a multiple of N. Such a run cannot wrap around.
template <class I, class... Rest>
__device__ __forceinline__ bool is_run(I first, Rest... rest) {
  return ((first & sizeof...(Rest)) == 0) & ::clangpass::follow<1>(first, rest...);
}

template <class T, class... Rest>
__device__ __forceinline__ bool are_neighbours(const T& first, const Rest&... rest) {
  const T* const addresses[] = {__builtin_addressof(first), __builtin_addressof(rest)...};
  bool holds = ::clangpass::is_aligned<1 + sizeof...(Rest)>(addresses[0]);
#pragma unroll
  for (unsigned k = 1; k <= sizeof...(Rest); ++k) holds &= addresses[k] == addresses[0] + k;
  return holds;
}

template <class T>
__device__ __forceinline__ bool is_same_place(const T& left, const T& right) {
  return __builtin_addressof(left) == __builtin_addressof(right);
}

template <unsigned Bytes> struct Word { typedef unsigned char type; };
template <> struct Word<2> { typedef unsigned short type; };
template <> struct Word<4> { typedef unsigned type; };
template <> struct Word<8> { typedef uint2 type; };
template <> struct Word<16> { typedef uint4 type; };

// A hinted access is assembly, and nvcc would move each of its words into a register of the element's type.
template <class T, unsigned Bytes> struct WordFor : Word<Bytes> {};
template <> struct WordFor<float, 8> { typedef float2 type; };
template <> struct WordFor<float, 16> { typedef float4 type; };
template <> struct WordFor<double, 16> { typedef double2 type; };
template <class T, unsigned Bytes> struct WordFor<const T, Bytes> : WordFor<T, Bytes> {};

// nvcc takes a run of structs apart, field by field, unless it moves as plain words.
template <class T, unsigned N>
struct Words {
  static const bool are_needed = __is_class(T) && sizeof(T) > 2;
  typedef typename WordFor<T, alignof(Run<T, N>)>::type Type;
  static const unsigned count = sizeof(Run<T, N>) / sizeof(Type);
  Type at[count];

  // Where a word runs from the middle of one struct into the next, nvcc misses that it overlaps the first fields there.
  // Behind an offset that it cannot see to be zero, it knows of no fields.
  static __device__ __forceinline__ Words* of(const T& first) {
    unsigned long long zero = 0;
    if (Width<sizeof(T)>::value != sizeof(T)) asm("mov.u64 %0, 0;" : "=l"(zero));
    return (Words*)((const char*)__builtin_addressof(first) + zero);
  }
};

// For a run that goes on into a struct's next members: nvcc would take it that those lie outside it.
template <class T>
__device__ __forceinline__ T& without_fields(T& member) {
  unsigned long long zero;
  asm("mov.u64 %0, 0;" : "=l"(zero));
  return *(T*)((const char*)__builtin_addressof(member) + zero);
}

template <class T, class... Rest>
__device__ __forceinline__ Run<T, 1 + sizeof...(Rest)> run_of(const T& first, const Rest&... rest) { return {{first, rest...}}; }

template <unsigned N, class Hint = Unhinted, class T>
__device__ __forceinline__ Run<T, N> load_run(const T& first) {
  if (!Hint::is_given && !Words<T, N>::are_needed) return *(const Run<T, N>*)__builtin_addressof(first);
  Words<T, N> words;
  if (!Hint::is_given) words = *Words<T, N>::of(first);
#pragma unroll
  for (unsigned k = 0; k < words.count * Hint::is_given; ++k) words.at[k] = Hint::load(Words<T, N>::of(first)->at + k);
  return *(const Run<T, N>*)&words;
}

template <class Hint = Unhinted, class T, class... Rest>
__device__ __forceinline__ Run<T, 1 + sizeof...(Rest)> load_run_if(bool is_run, const T& first, const Rest&... rest) {
  if (is_run) return ::clangpass::load_run<1 + sizeof...(Rest), Hint>(first);
  return Run<T, 1 + sizeof...(Rest)>{{Hint::load(__builtin_addressof(first)), Hint::load(__builtin_addressof(rest))...}};
}

template <unsigned N, class T>
__device__ __forceinline__ Run<T, N> blank_run(const T&) {
  const Words<T, N> words = {};
  return *(const Run<T, N>*)&words;
}

template <class Hint = Unhinted, class T, unsigned N>
__device__ __forceinline__ void store_run(const Run<T, N>& run, T& first) {
  const Words<T, N>& words = *(const Words<T, N>*)&run;
  if (!Hint::is_given && !words.are_needed) *(Run<T, N>*)__builtin_addressof(first) = run;
  else if (!Hint::is_given) *Words<T, N>::of(first) = words;
#pragma unroll
  for (unsigned k = 0; k < words.count * Hint::is_given; ++k) Hint::store(Words<T, N>::of(first)->at + k, words.at[k]);
}

template <class Hint = Unhinted, class T, unsigned N, class... Rest>
__device__ __forceinline__ void store_run_if(bool is_run, const Run<T, N>& run, T& first, Rest&... rest) {
  if (is_run) return ::clangpass::store_run<Hint>(run, first);
  T* const places[] = {__builtin_addressof(first), __builtin_addressof(rest)...};
#pragma unroll
  for (unsigned k = 0; k < N; ++k) Hint::store(places[k], run.at[k]);
}

// A template's runs are half as long where its numbers are twice as wide.
template <class... T> struct HasEightBytes { static const bool value = false; };
template <class T, class... Rest> struct HasEightBytes<T, Rest...> : HasEightBytes<Rest...> {};
template <class... Rest> struct HasEightBytes<double, Rest...> { static const bool value = true; };
template <class... Rest> struct HasEightBytes<long, Rest...> : HasEightBytes<double> {};
template <class... Rest> struct HasEightBytes<unsigned long, Rest...> : HasEightBytes<double> {};
template <class... Rest> struct HasEightBytes<long long, Rest...> : HasEightBytes<double> {};
template <class... Rest> struct HasEightBytes<unsigned long long, Rest...> : HasEightBytes<double> {};

}  // namespace clangpass
