// The cache hints with which a wide access can be made. Written as copies.cuh is.
namespace clangpass {

struct Unhinted {
  static const bool is_given = false;
  template <class T>
  static __device__ __forceinline__ const T& load(const T* from) { return *from; }
  template <class T>
  static __device__ __forceinline__ void store(T* to, const T& value) { *to = value; }
};

struct Hinted : Unhinted {
  static const bool is_given = true;
};

struct Ldg : Hinted {
  template <class T>
  static __device__ __forceinline__ T load(const T* from) { return __ldg(from); }
};
struct Ldca : Hinted {
  template <class T>
  static __device__ __forceinline__ T load(const T* from) { return __ldca(from); }
};
struct Ldcg : Hinted {
  template <class T>
  static __device__ __forceinline__ T load(const T* from) { return __ldcg(from); }
};
struct Ldcs : Hinted {
  template <class T>
  static __device__ __forceinline__ T load(const T* from) { return __ldcs(from); }
};
struct Ldlu : Hinted {
  template <class T>
  static __device__ __forceinline__ T load(const T* from) { return __ldlu(from); }
};
struct Stcg : Hinted {
  template <class T>
  static __device__ __forceinline__ void store(T* to, const T& value) { __stcg(to, value); }
};
struct Stcs : Hinted {
  template <class T>
  static __device__ __forceinline__ void store(T* to, const T& value) { __stcs(to, value); }
};
struct Stwb : Hinted {
  template <class T>
  static __device__ __forceinline__ void store(T* to, const T& value) { __stwb(to, value); }
};
struct Stwt : Hinted {
  template <class T>
  static __device__ __forceinline__ void store(T* to, const T& value) { __stwt(to, value); }
};

}  // namespace clangpass
