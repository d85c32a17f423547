// GCC's built-in traits that libclang 18 lacks. Every parse includes this first. A trait that cannot be written exactly
// is left out, since a wrong answer could choose another overload than nvcc does. So a kernel is a parse-error if it needs
// _Float32 or its like, std::is_layout_compatible, or the traits of pointer interconvertibility.
#ifndef CLANGPASS_GCC_DIALECT
#define CLANGPASS_GCC_DIALECT

namespace __clangpass {

template <class T> T&& given() noexcept;
template <class T> void take(T) noexcept;

template <class From, class To, bool = __is_convertible(From, To) && !__is_void(To)>
struct nothrow_convertible { static const bool value = __is_convertible(From, To); };
template <class From, class To>
struct nothrow_convertible<From, To, true> {
  static const bool value = noexcept(::__clangpass::take<To>(::__clangpass::given<From>()));
};

template <class To, class From>
struct converts_from_temporary {
  static const bool value = __reference_constructs_from_temporary(To, From) && __is_convertible(From, To);
};

// For a list of indices that names no type, as in `_Index_tuple<0, 1, 2>`.
typedef decltype(sizeof 0) size;
template <template <size...> class List>
struct untyped {
  template <class, size... Indices> struct with { typedef List<Indices...> type; };
};

}  // namespace __clangpass

template <template <__clangpass::size...> class List, __clangpass::size Count>
using __clangpass_list = typename __make_integer_seq<__clangpass::untyped<List>::template with, __clangpass::size, Count>::type;

// They take an unsigned type of any width. libstdc++ gives the result for 0.
template <class T>
constexpr int __builtin_popcountg(T bits) { return bits ? 1 + __builtin_popcountg(T(bits & (bits - 1))) : 0; }
template <class T>
constexpr int __builtin_ctzg(T bits, int of_zero) { return bits ? __builtin_popcountg(T(T(~bits) & T(bits - 1))) : of_zero; }
template <class T>
constexpr int __builtin_clzg(T bits, int of_zero) { return bits ? __builtin_clzg(T(bits >> 1), int(8 * sizeof(T))) - 1 : of_zero; }

#define __remove_reference(...) __remove_reference_t(__VA_ARGS__)
#define __is_nothrow_convertible(...) (::__clangpass::nothrow_convertible<__VA_ARGS__>::value)
#define __reference_converts_from_temporary(...) (::__clangpass::converts_from_temporary<__VA_ARGS__>::value)
// libstdc++ keeps its own versions of these two, under the same names.
#define __is_invocable(...) (::std::__is_invocable<__VA_ARGS__>::value)
#define __is_nothrow_invocable(...) (::std::__is_nothrow_invocable<__VA_ARGS__>::value)

#endif
