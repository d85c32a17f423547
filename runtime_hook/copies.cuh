// Maps a twin's physical thread to the logical threads that it stands for.
// This text goes into preprocessed files, so it includes nothing and uses no macros but CUDA's specifiers.
struct __half;
struct __nv_bfloat16;

namespace clangpass {

// The launch that the program asked for. z is never coarsened.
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
template <class T, unsigned N>
struct Results {
  T at[N];
  __device__ __forceinline__ void set(unsigned k, T value) { at[k] = value; }
};

// Along each axis, copies are adjacent within a run. From one run to the next they are strided.
template <unsigned X, unsigned Y, unsigned RunX, unsigned RunY>
struct Factors {
  static const unsigned x = X, y = Y, count = X * Y;

  // Copy k's logical index, from the first copy's and the physical size.
  static __device__ __forceinline__ uint3 logical(uint3 index, uint2 size, unsigned k) {
    const unsigned across = k % X, down = k / X;
    return uint3{index.x + across / RunX * RunX * size.x + across % RunX,
                 index.y + down / RunY * RunY * size.y + down % RunY, index.z};
  }

  // If the compiler knew an index's low bits, it might fold `__sinf(i % 4)`, and round as no GPU does.
  static __device__ __forceinline__ void to_first_copy(uint3& index) {
    if (RunX > 1) asm("mul.lo.u32 %0, %0, %1;" : "+r"(index.x) : "n"(RunX));
    if (RunY > 1) asm("mul.lo.u32 %0, %0, %1;" : "+r"(index.y) : "n"(RunY));
  }
};

template <class Threads, class Blocks>
struct Copies {
  static const unsigned count = Threads::count * Blocks::count;
  Shape shape;
  uint3 first_thread, first_block;
  uint2 threads, blocks;
  unsigned first_number;

  // The comments in the assembly tell these reads from any that the rewriter did not see.
  __device__ __forceinline__ explicit Copies(Shape logical) : shape(logical), threads(), blocks(), first_number() {
    if (Threads::x == 1) first_thread.x = threadIdx.x;
    else asm("mov.u32 %0, %%tid.x; // clangpass" : "=r"(first_thread.x));
    if (Threads::y == 1) first_thread.y = threadIdx.y;
    else asm("mov.u32 %0, %%tid.y; // clangpass" : "=r"(first_thread.y));
    if (Blocks::x == 1) first_block.x = blockIdx.x;
    else asm("mov.u32 %0, %%ctaid.x; // clangpass" : "=r"(first_block.x));
    if (Blocks::y == 1) first_block.y = blockIdx.y;
    else asm("mov.u32 %0, %%ctaid.y; // clangpass" : "=r"(first_block.y));
    first_thread.z = threadIdx.z;
    first_block.z = blockIdx.z;
    if (Threads::x > 1) asm("mov.u32 %0, %%ntid.x; // clangpass" : "=r"(threads.x));
    if (Threads::y > 1) asm("mov.u32 %0, %%ntid.y; // clangpass" : "=r"(threads.y));
    if (Blocks::x > 1) asm("mov.u32 %0, %%nctaid.x; // clangpass" : "=r"(blocks.x));
    if (Blocks::y > 1) asm("mov.u32 %0, %%nctaid.y; // clangpass" : "=r"(blocks.y));
    Threads::to_first_copy(first_thread);
    Blocks::to_first_copy(first_block);
  }

  __device__ __forceinline__ uint3 thread(unsigned k) const {
    return Threads::logical(first_thread, threads, k % Threads::count);
  }

  __device__ __forceinline__ uint3 block(unsigned k) const {
    return Blocks::logical(first_block, blocks, k / Threads::count % Blocks::count);
  }

  __device__ __forceinline__ dim3 block_dim() const {
    return dim3(Threads::x > 1 ? shape.block_x : blockDim.x, Threads::y > 1 ? shape.block_y : blockDim.y, blockDim.z);
  }

  __device__ __forceinline__ dim3 grid_dim() const {
    return dim3(Blocks::x > 1 ? shape.grid_x : gridDim.x, Blocks::y > 1 ? shape.grid_y : gridDim.y, gridDim.z);
  }

  __device__ __forceinline__ Indices indices(unsigned k) const { return Indices{thread(k), block(k), block_dim(), grid_dim()}; }

  __device__ __forceinline__ unsigned number(unsigned k) const { return first_number + k; }

  // The threads' copies within the block's copy b.
  __device__ __forceinline__ Copies at_block(unsigned b) const {
    Copies moved = *this;
    moved.first_block = block(b * Threads::count);
    moved.first_number = b * Threads::count;
    return moved;
  }

  __device__ __forceinline__ bool has_block(unsigned b) const {
    const uint3 index = block(b * Threads::count);
    return (Blocks::x == 1 || index.x < shape.grid_x) && (Blocks::y == 1 || index.y < shape.grid_y);
  }

  // Where a factor does not divide a size, the last copies stand for no thread.
  __device__ __forceinline__ bool is_live(unsigned k) const {
    return (Threads::x == 1 || thread(k).x < shape.block_x) && (Threads::y == 1 || thread(k).y < shape.block_y) &&
           has_block(k / Threads::count);
  }

  __device__ __forceinline__ bool all_live() const { return is_live(count - 1); }

  // The same, given that the factor divides the block's rows.
  __device__ __forceinline__ bool all_rows_live() const {
    return (Threads::y == 1 || thread(count - 1).y < shape.block_y) && has_block(Blocks::count - 1);
  }
};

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

// Whether a twin of this type keeps to the limits that its original does. See analysis/parameter_space.py.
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
