// Works out which bytes a loop's access can touch, and whether two accesses are apart. Written as copies.cuh is.
//
// For `a[i * n + k]`, a twin writes `element(start_of(a), plus(point(i * n), k_span))`. All arithmetic is unsigned, so
// nothing here overflows, whatever the kernel's own would do in turns that it never takes.
namespace clangpass {

typedef unsigned long long Address;
enum : unsigned { kTooWide = 1u << 31 };

template <unsigned long Size> struct Bits { typedef unsigned type; typedef int with_sign; };
template <> struct Bits<8> { typedef Address type; typedef long long with_sign; };

template <class T>
__device__ __forceinline__ typename Bits<sizeof(T)>::type bits(T value) { return value; }

// The values from `first` to `first + width`, which wrap around as a T does. Nothing is known of one that is too wide.
template <class T>
struct Span {
  T first;
  unsigned width;
};

__device__ __forceinline__ unsigned capped(Address width) { return width < kTooWide ? unsigned(width) : unsigned(kTooWide); }

template <class T>
__device__ __forceinline__ bool wraps(T first, unsigned width) { return T(::clangpass::bits(first) + width) < first; }

template <class T>
__device__ __forceinline__ auto point(T value) -> Span<decltype(+value)> { return {+value, 0}; }

// In a wider type, the two ends of one that wraps lie far apart.
template <class R, class T>
__device__ __forceinline__ Span<R> as(Span<T> span) {
  const bool is_torn = sizeof(R) > sizeof(T) && ::clangpass::wraps(span.first, span.width);
  return {R(span.first), is_torn ? unsigned(kTooWide) : span.width};
}

template <class T, class U, class R = decltype(T() + U())>
__device__ __forceinline__ Span<R> plus(Span<T> left, Span<U> right) {
  const Span<R> one = ::clangpass::as<R>(left), other = ::clangpass::as<R>(right);
  return {R(::clangpass::bits(one.first) + ::clangpass::bits(other.first)), ::clangpass::capped(Address(one.width) + other.width)};
}

template <class T>
__device__ __forceinline__ Span<T> negated(Span<T> span) { return {T(0 - ::clangpass::bits(span.first) - span.width), span.width}; }

template <class T, class U, class R = decltype(T() - U())>
__device__ __forceinline__ Span<R> minus(Span<T> left, Span<U> right) {
  return ::clangpass::plus(left, ::clangpass::negated(::clangpass::as<R>(right)));
}

template <class T, class U, class R = decltype(T() * U())>
__device__ __forceinline__ Span<R> times(Span<T> left, U right) {
  const Span<R> span = ::clangpass::as<R>(left);
  const auto factor = ::clangpass::bits(R(right));
  const bool is_negative = typename Bits<sizeof(R)>::with_sign(factor) < 0;
  const unsigned size = ::clangpass::capped(is_negative ? 0 - factor : factor);
  return {R((::clangpass::bits(span.first) + (is_negative ? span.width : 0)) * factor), ::clangpass::capped(Address(span.width) * size)};
}

// A counter's values, unless its last step might wrap, in its own type or in the one that it is compared in.
template <class C, class T, class S>
__device__ __forceinline__ unsigned counted_width(Address distance, S step, T lowest, C compared) {
  const unsigned whole = unsigned(distance) + unsigned(step);
  const bool is_plain = (distance < kTooWide) & (step > 0) & (Address(step) < kTooWide);
  return is_plain & !::clangpass::wraps(lowest, whole) & !::clangpass::wraps(compared, whole) ? unsigned(distance) : unsigned(kTooWide);
}

// For `k < bound` the gap is 1, and for `k <= bound` it is 0.
template <unsigned Gap, class T, class B, class S, class C = decltype(T() + B())>
__device__ __forceinline__ Span<T> rising(T first, B bound, S step) {
  const auto distance = ::clangpass::bits(C(bound)) - ::clangpass::bits(C(first)) - Gap;
  return {first, ::clangpass::counted_width<C>(distance, step, first, C(first))};
}

template <unsigned Gap, class T, class B, class S, class C = decltype(T() + B())>
__device__ __forceinline__ Span<T> falling(T first, B bound, S step) {
  const auto distance = ::clangpass::bits(C(first)) - ::clangpass::bits(C(bound)) - Gap;
  const T last = T(::clangpass::bits(first) - distance), below = T(::clangpass::bits(last) - Address(step));
  return {last, ::clangpass::counted_width<C>(distance, step, below, C(::clangpass::bits(C(first)) - distance - Address(step)))};
}

template <unsigned Step, class T>
__device__ __forceinline__ unsigned turns_in(Span<T> counter) { return counter.width < kTooWide ? counter.width / Step + 1 : 0; }

// The addresses that a pointer takes.
template <class T>
struct Sweep {
  Address first, width;
  bool is_known;
};

template <class T>
__device__ __forceinline__ Sweep<T> start_of(T* pointer) { return {reinterpret_cast<Address>(pointer), 0, true}; }

template <class T, class I>
__device__ __forceinline__ Sweep<T> element(Sweep<T> base, Span<I> index) {
  const Span<long long> wide = ::clangpass::as<long long>(index);
  return {base.first + Address(wide.first) * sizeof(T), base.width + Address(wide.width) * sizeof(T), bool(base.is_known & (wide.width < kTooWide))};
}

template <class T, unsigned long N>
__device__ __forceinline__ Sweep<T> start_of(Sweep<T[N]> rows) { return {rows.first, rows.width, rows.is_known}; }

// Whether no byte of one's elements is a byte of the other's.
template <class T, class U>
__device__ __forceinline__ bool are_apart(Sweep<T> one, Sweep<U> other) {
  const bool is_clear = (other.first - one.first >= one.width + sizeof(T)) & (one.first - other.first >= other.width + sizeof(U));
  return one.is_known & other.is_known & is_clear;
}

}  // namespace clangpass
