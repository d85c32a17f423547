// Maps a twin's physical thread to the logical threads that it stands for.
// This text goes into preprocessed files, so it includes nothing and uses no macros but CUDA's specifiers.
struct __half;
struct __nv_bfloat16;

namespace clangpass {

// The launch that the program asked for. z is never coarsened; a twin that remaps gets it in the upper half of y.
struct Shape {
  unsigned grid_x, grid_y, block_x, block_y;
};

// What a logical thread hands to cloned helpers and to lambdas. The functions stand in for cooperative groups'.
struct Indices {
  uint3 threadIdx, blockIdx;
  dim3 blockDim, gridDim;
  __device__ __forceinline__ unsigned thread_rank() const {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  __device__ __forceinline__ unsigned size() const { return blockDim.x * blockDim.y * blockDim.z; }
  __device__ __forceinline__ unsigned num_threads() const { return size(); }
  __device__ __forceinline__ dim3 thread_index() const { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
  __device__ __forceinline__ dim3 group_index() const { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
  __device__ __forceinline__ dim3 group_dim() const { return blockDim; }
  __device__ __forceinline__ dim3 dim_threads() const { return blockDim; }

  typedef unsigned long long Count;
  __device__ __forceinline__ Count grid_block_rank() const {
    return (Count(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  __device__ __forceinline__ Count grid_thread_rank() const { return grid_block_rank() * size() + thread_rank(); }
  __device__ __forceinline__ Count grid_num_blocks() const { return Count(gridDim.x) * (gridDim.y * gridDim.z); }
  __device__ __forceinline__ Count grid_size() const { return grid_num_blocks() * size(); }
  __device__ __forceinline__ Count grid_num_threads() const { return grid_size(); }
};

// A lambda that captures the indices captures this too, since no other thread may call it. The comment, which disables
// the twin, reaches the PTX if the lambda's bytes go to memory or to another lane, or come from there.
struct ClosureMark {
  unsigned unread, is_own;
  __device__ __forceinline__ void expect_own() const {
    if (is_own != 1) asm volatile("// clangpass: closure");
  }
};

__device__ __forceinline__ ClosureMark mark_closure() {
  unsigned unread;
  asm("mov.u32 %0, 0; // clangpass: closure" : "=r"(unread));
  return ClosureMark{unread, 1};
}

// Marks a cloned constructor. It is deduced there, so no argument of the user's can select the clone.
struct Clone {
  typedef void clangpass_clone;
};

// Becomes an aggregate whose member initialisers read the indices.
struct Made {
  Indices at;
  template <class T>
  __device__ __forceinline__ operator T() const { return T::made_by_clangpass(at); }
};

template <class Compute>
static __device__ __forceinline__ auto if_live(bool is_live, Compute compute) -> decltype(compute()) {
  if (is_live) return compute();
  typedef decltype(compute()) T;  // which may have no default constructor
  const struct alignas(T) { char bytes[sizeof(T)]; } zeros = {};
  return *(const T*)&zeros;
}

// A helper's result is no lvalue.
template <class T>
__device__ __forceinline__ T value_of(T& result) { return result; }
template <class T>
__device__ __forceinline__ T copy_of(const T& loaded) { return loaded; }

// A voting barrier takes an int, so 0.5 counts as no.
__device__ __forceinline__ bool is_yes(int vote) { return vote != 0; }

// What a helper returns to each copy. `set` converts as `return` does.
template <class T, unsigned N, bool = __is_trivially_assignable(T&, T&)>
struct Results {
  T at[N];
  __device__ __forceinline__ void set(unsigned k, T value) { at[k] = value; }
};

// A plain struct may have a const member, and then neither an assignment nor a default constructor.
template <class T, unsigned N>
struct Results<T, N, false> {
  union { T at[N]; char bytes[N][sizeof(T)]; };
  __device__ __forceinline__ Results() {}
  __device__ __forceinline__ void set(unsigned k, T value) { __builtin_memcpy(bytes[k], __builtin_addressof(value), sizeof(T)); }
};

// The first logical thread that a physical one stands for. The rewriter spells the others from it.
struct Copies {
  uint3 thread, block;
  dim3 block_dim, grid_dim;  // as the program gave them
  uint2 threads, blocks;     // as the twin was launched, along the axes that are coarsened
  unsigned number;
};

// Along each axis, copies are adjacent within a run. From one run to the next they are strided.
template <unsigned X, unsigned Y, unsigned RunX, unsigned RunY>
struct Factors {
  static const unsigned x = X, y = Y, run_x = RunX, run_y = RunY;
};

// If the compiler knew an index's low bits, it might fold `__sinf(i % 4)`, and round as no GPU does.
template <class Threads, class Blocks>
__device__ __forceinline__ Copies at_runs(Copies first) {
  if (Threads::run_x > 1) asm("mul.lo.u32 %0, %0, %1;" : "+r"(first.thread.x) : "n"(Threads::run_x));
  if (Threads::run_y > 1) asm("mul.lo.u32 %0, %0, %1;" : "+r"(first.thread.y) : "n"(Threads::run_y));
  if (Blocks::run_x > 1) asm("mul.lo.u32 %0, %0, %1;" : "+r"(first.block.x) : "n"(Blocks::run_x));
  if (Blocks::run_y > 1) asm("mul.lo.u32 %0, %0, %1;" : "+r"(first.block.y) : "n"(Blocks::run_y));
  return first;
}

// The comments in the assembly tell these reads from any that the rewriter did not see.
template <class Threads, class Blocks>
__device__ __forceinline__ Copies first_copy(Shape shape) {
  uint3 thread, block;
  uint2 threads{0, 0}, blocks{0, 0};
  if (Threads::x == 1) thread.x = threadIdx.x, shape.block_x = blockDim.x;
  else asm("mov.u32 %0, %%tid.x; // clangpass" : "=r"(thread.x));
  if (Threads::y == 1) thread.y = threadIdx.y, shape.block_y = blockDim.y;
  else asm("mov.u32 %0, %%tid.y; // clangpass" : "=r"(thread.y));
  if (Blocks::x == 1) block.x = blockIdx.x, shape.grid_x = gridDim.x;
  else asm("mov.u32 %0, %%ctaid.x; // clangpass" : "=r"(block.x));
  if (Blocks::y == 1) block.y = blockIdx.y, shape.grid_y = gridDim.y;
  else asm("mov.u32 %0, %%ctaid.y; // clangpass" : "=r"(block.y));
  thread.z = threadIdx.z;
  block.z = blockIdx.z;
  if (Threads::x > 1) asm("mov.u32 %0, %%ntid.x; // clangpass" : "=r"(threads.x));
  if (Threads::y > 1) asm("mov.u32 %0, %%ntid.y; // clangpass" : "=r"(threads.y));
  if (Blocks::x > 1) asm("mov.u32 %0, %%nctaid.x; // clangpass" : "=r"(blocks.x));
  if (Blocks::y > 1) asm("mov.u32 %0, %%nctaid.y; // clangpass" : "=r"(blocks.y));
  const dim3 block_dim(shape.block_x, shape.block_y, blockDim.z), grid_dim(shape.grid_x, shape.grid_y, gridDim.z);
  return ::clangpass::at_runs<Threads, Blocks>(Copies{thread, block, block_dim, grid_dim, threads, blocks, 0});
}

// For the threads' copies within one of the block's.
__device__ __forceinline__ Copies at_block(Copies copies, uint3 block, unsigned number) {
  copies.block = block;
  copies.number = number;
  return copies;
}

// Operators on other types could do anything, so only templates over numbers are interleaved.
template <class... T> struct AreNumbers { static const bool value = sizeof...(T) == 0; };
template <class... T> struct AreNumbers<bool, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<char, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<signed char, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<unsigned char, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<short, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<unsigned short, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<int, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<unsigned, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<long, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<unsigned long, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<long long, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<unsigned long long, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<float, T...> : AreNumbers<T...> {};
template <class... T> struct AreNumbers<double, T...> : AreNumbers<T...> {};

// The same value, though the compiler cannot tell that it equals another copy's. A product of it is not shared then.
__device__ __forceinline__ float own(float value, unsigned copy) { asm("" : "+f"(value) : "r"(copy)); return value; }
__device__ __forceinline__ double own(double value, unsigned copy) { asm("" : "+d"(value) : "r"(copy)); return value; }

template <class T, bool = AreNumbers<T>::value> struct Owned { typedef void other; };
template <class T> struct Owned<T, true> { typedef T number; };
template <class T, bool Is> struct Owned<const T, Is> : Owned<T> {};
template <class T, bool Is> struct Owned<T&, Is> : Owned<T> {};

template <class T>
__device__ __forceinline__ typename Owned<T>::number own(T value, unsigned copy) {
  unsigned narrow = unsigned(value);
  unsigned long long wide = (unsigned long long)value;
  if (sizeof(T) <= sizeof narrow) asm("" : "+r"(narrow) : "r"(copy));
  else asm("" : "+l"(wide) : "r"(copy));
  return sizeof(T) <= sizeof narrow ? T(narrow) : T(wide);
}

// A template may have a class where it seemed to have a number.
template <class T, class = typename Owned<T>::other>
__device__ __forceinline__ T own(T&& value, unsigned) { return static_cast<T&&>(value); }

// A factor whose product is rounded by itself.
template <class T>
struct Unfused {
  T factor;
  __device__ __forceinline__ explicit Unfused(T value) : factor(value) {}
  __device__ __forceinline__ T operator*(Unfused other) {
    return sizeof(T) == sizeof(float) ? T(::__fmul_rn(factor, other.factor)) : T(::__dmul_rn(factor, other.factor));
  }
};

// With this for its 4, the compiler sees a sum in `b - 4 * a`.
__device__ __forceinline__ float own_negated(float value, unsigned copy) { return -::clangpass::own(-value, copy); }
__device__ __forceinline__ double own_negated(double value, unsigned copy) { return -::clangpass::own(-value, copy); }
template <class T>
__device__ __forceinline__ T own_negated(T&& value, unsigned) { return static_cast<T&&>(value); }

// The toolkit's operators on these only compute.
template <class T> struct AsNumber { typedef T type; };
template <> struct AsNumber<__half> { typedef float type; };
template <> struct AsNumber<__nv_bfloat16> { typedef float type; };

// Whether a twin of this type keeps to the limits that its original does. See records/parameter_space.py.
template <unsigned long Start, class... T>
struct End {
  static constexpr unsigned long value = Start;
};

template <unsigned long Start, class First, class... Rest>
struct End<Start, First, Rest...> : End<(Start + alignof(First) - 1) / alignof(First) * alignof(First) + sizeof(First), Rest...> {};

template <class Twin>
struct Room;

template <class... T>
struct Room<void(Shape, T...)> {
  static constexpr unsigned long plain = End<0, T...>::value, twin = End<sizeof(Shape), T...>::value;
  static constexpr bool value = twin <= (plain <= 4096 ? 4096 : 32764);
};

// A launch copies parameters bit by bit, and a twin copies them again for each logical thread.
// Where that would run a constructor or destructor, this leaves a mark in the PTX that disables the twin.
template <class... T>
struct Parameters {
  static __device__ __forceinline__ void expect_trivial() {}
};

template <class First, class... Rest>
struct Parameters<First, Rest...> {
  static __device__ __forceinline__ void expect_trivial() {
    if (!__is_trivially_copyable(First) || !__is_trivially_constructible(First, First&))
      asm volatile("// clangpass: non-trivial parameter");
    Parameters<Rest...>::expect_trivial();
  }
};

}  // namespace clangpass
