// What C++ does out of libclang's sight. Each kernel is respelt to the same meaning, or stays as it is written.
#include <cuda_fp16.h>

#include <cuda/std/array>
#include <cuda/std/complex>
#include <type_traits>
#include <utility>

#include "installed.h"
#include "shown.h"

struct Same { __device__ int operator()(int value) const { return value; } };
#define KERNEL(name) __global__ void name(const int* in, int* out)
#define GIVEN (Same{}(in[ID]) >> 12)
constexpr bool kOn = true, kOff = false;

KERNEL(constant_condition_converts) { const int x = GIVEN; out[ID] = (kOn ? x : 0.f) / 2 * 2; }

struct Adder {
  int& sum;
  __device__ Adder(int& to) : sum{to} {}
  __device__ void add(int value) { sum += value; }
};
KERNEL(braces_bind_a_reference) { int x = GIVEN; Adder(x).add(1); out[ID] = x; }

struct Inner { int x; };
struct Outer { Inner inner; int y; };
KERNEL(a_list_copies) {
  Inner first{GIVEN};
  Outer one{first, 1}, other{((Inner*)out)[ID], 2};
  one.inner.x += 5, other.inner.x += 7;
  out[ID] += first.x + other.inner.x;
}

struct Fixed { int raw; __device__ Fixed(int whole) : raw(whole * 256) {} };
struct Pair { Fixed one; int other; };
KERNEL(a_list_converts) { Pair pair{GIVEN, 4}; out[ID] = pair.one.raw + pair.other; }

template <class F, class T>
__device__ void forward_to(F function, T&& value) { function(static_cast<decltype(value)>(value)); }
KERNEL(casts_to_references) {
  int x = GIVEN;
  const int& before = static_cast<int>(x);
  forward_to([](int& each) { each += 3; }, x);
  out[ID] = x * before + static_cast<const float&>(x) / 2 * 2;
}

KERNEL(an_increment_is_a_place) { int x = GIVEN; [](int& each) { each *= 3; }(++x); out[ID] = x; }

KERNEL(a_constant_has_effects) {
  int x = GIVEN;
  const bool stops = [&] { return ++x > 3; }() && kOff;
  out[ID] = x + stops;
}

enum Mode { kFirst, kSecond };
__device__ __noinline__ int picked(Mode) { return 1; }
__device__ __noinline__ int picked(unsigned) { return 2; }
KERNEL(an_overload_is_kept) { out[ID] = GIVEN + picked(kSecond); }

KERNEL(a_target_has_effects) {
  Outer stack[4] = {};
  int depth = GIVEN & 1;
  stack[depth++] = Outer{{1}, 2};
  out[ID] = stack[0].y + 10 * depth;
}

__device__ int* table() { __shared__ int entries[kThreads]; return entries; }
__device__ int place_of(int value) {
  for (int k = 0; k < kThreads; ++k)
    if (table()[k] == value) return k;
  return -1;
}
KERNEL(helpers_share_memory) {
  table()[threadIdx.x] = GIVEN;
  __syncthreads();
  out[ID] = place_of(GIVEN);
}

struct Doubling {
  int value;
  __device__ Doubling(int given) : value(given) {}
  __device__ Doubling(const Doubling& other) : value(2 * other.value) {}
};
template <class Base>
struct On : Base { __device__ On(int given) : Base(given) {} };
KERNEL(a_base_copies_itself) { On<Doubling> one(GIVEN), other = one; out[ID] = other.value; }

struct Flag { bool is_on = false; };
struct Flagged : Flag { int rest; __device__ Flagged(bool given) : Flag{given}, rest(1) {} };
KERNEL(a_base_is_sliced_off) { Flagged whole(GIVEN & 1); Flag part = whole; out[ID] = part.is_on; }

struct Derived : Inner {};
union Either { int whole; float real; };
KERNEL(unnamed_bytes_are_copied) {
  ((Derived*)out)[Same{}(ID)] = ((const Derived*)in)[ID + 1];
  ((Either*)out)[ID + kSize] = ((const Either*)in)[ID];
}

struct Second { int y; __device__ int first_word() const { return *reinterpret_cast<const int*>(this); } };
struct Both : Inner, Second {};
KERNEL(a_base_has_an_offset) { out[ID] = ((const Both*)in)[ID].first_word(); }

KERNEL(a_loop_starts_a_loop) {
  int x = GIVEN & 7;
  const auto round_up = [](int& each) { do ++each; while (each & 3); };
  for (round_up(x); x < 9; ++x) out[ID] += x;
}

struct Seven { int value = 1; template <class = int> __device__ Seven() : value(7) {} };
struct HasSeven { Seven seven; int zero = 0; };
KERNEL(a_template_constructs) { HasSeven made; out[ID] = GIVEN + made.seven.value; }

struct Early { int early; __device__ Early(int& count) : early(count++) {} };
struct Late { int late; __device__ Late(int& count) : late(count++) {} };
struct InOrder : Early, Late { __device__ InOrder(int& count) : Late(count), Early(count) {} };
KERNEL(bases_have_an_order) { int count = GIVEN; out[ID] = InOrder(count).early - 7; }

KERNEL(an_argument_changes_later) {
  int x = GIVEN;
  [&](int before) { for (int k = 0; k < 3; ++k) out[ID] += before * x++; }(x);
}

struct Four { int at[4]; };
KERNEL(a_pointer_goes_on_to_neighbours) {
  Four four{{GIVEN, 2, 3, 4}};
  const int* const first = &four.at[0];
  out[ID] = first[GIVEN & 3];
}

KERNEL(an_address_is_taken_once) {
  int at = 2 * ID;
  [&](auto&& place) { *place = GIVEN, *place += 2; }(&out[at++]);
  out[at] = 5;
}

KERNEL(a_comma_waits_for_the_right_side) { int at = 2 * ID + Same{}(0); out[(at++, at)] = at; }

KERNEL(a_constant_is_punned) {
  const int bits = 0x3f800000;
  out[ID] = GIVEN + reinterpret_cast<const float&>(bits);
}

template <auto kOffset>
__device__ __noinline__ int half_past(int value) { return (value - kOffset) / 2; }
KERNEL(a_templates_argument_has_a_type) { out[ID] = half_past<1u>(GIVEN); }

struct Cursor {
  const int* at;
  int steps;
  __device__ Cursor(const int* first) : at(first), steps() {}
  __device__ Cursor operator++(int) { const Cursor before = *this; ++at, ++steps; return before; }
};
KERNEL(postfix_gives_the_value_before) {
  Cursor cursor(in + ID);
  __half one = GIVEN & 7;
  const int first = *cursor++.at;
  out[ID] = first + cursor.steps + int(one++);
}

KERNEL(a_library_has_its_own_forward) { out[ID] = Layer{3}.forward(GIVEN); }
KERNEL(a_library_has_overloads) { out[ID] = GIVEN + cost(kFast); }

__host__ __device__ constexpr int shifted(int value) { return __builtin_is_constant_evaluated() ? value : value + 100; }
KERNEL(a_constant_is_evaluated_early) {
  constexpr int one = shifted(0);
  const int other = shifted(1);
  out[ID] = GIVEN + one + 3 * other;
}

__host__ __device__ constexpr float series(float x) {
  float sum = 0;
  for (int k = 0; k < 500; ++k) sum = sum * x + 0.7f / (k + 1);
  return sum;
}
KERNEL(a_constant_rounds_each_step) {
  constexpr float sum = series(0.999f);
  out[ID] = GIVEN + __float_as_int(sum);
}

constexpr int larger(int one, int other) { return one > other ? one : other; }
struct Sized { int at[larger(1, 2)] = {7, 8}; };
KERNEL(a_bound_has_a_comma) { const Sized sized{}; out[ID] = GIVEN + sized.at[0] + sized.at[1]; }

struct Stack { int at[4]; int* top = at; __device__ void push(int value) { *top++ = value; } };
KERNEL(an_element_points_into_itself) {
  Stack stacks[2];
  stacks[0].at[0] = stacks[1].at[0] = 1;
  stacks[GIVEN & 1].push(GIVEN);
  out[ID] = stacks[1].at[0];
}

struct Greedy {
  int value;
  __device__ Greedy(int given) : value(given) {}
  template <class T, class = std::enable_if_t<std::is_class_v<T>>>
  __device__ Greedy(T& other) : value(other.value + 1) {}
};
struct HoldsGreedy { Greedy held; int other; };
KERNEL(a_template_copies) { Greedy one(GIVEN); out[ID] = HoldsGreedy{one, 1}.held.value; }

struct Padded { int wide; char narrow; __device__ Padded(int value) : wide(value), narrow(1) {} };
struct InPadding : Padded { char more; __device__ InPadding(char given) : Padded(0), more(given) {} };
KERNEL(a_base_keeps_out_of_its_padding) { ((Padded*)out)[ID] = ((const Padded*)in)[Same{}(ID)]; }

struct Doubles { __device__ Doubles(int& count) { count = 2 * count + 1; } };
struct EmptyLast {
  int one, other;
  [[no_unique_address]] Doubles last;
  __device__ EmptyLast(int& count) : one(count++), other(count++), last(count) {}
};
KERNEL(an_empty_member_is_made_last) { int count = GIVEN; out[ID] = EmptyLast(count).other; }

struct Slot { int index, value; };
KERNEL(a_target_changes_its_source) {
  Slot slots[2] = {}, slot{GIVEN & 1, 4};
  slots[slot.index--] = slot;
  out[ID] = slots[1].index + GIVEN;
}

typedef cuda::std::complex<float> Complex;
struct Total { Complex sum; };
KERNEL(a_template_has_an_attribute) {
  Total total;
  total.sum += Complex(GIVEN, 2);
  out[ID] = total.sum.real();
}
KERNEL(its_constructor_converts) {
  const cuda::std::array<Complex, 2> numbers = {1.f, 2.f};
  out[ID] = GIVEN + numbers[1].real();
}

template <int kStep> struct Bumps { int* place; __device__ ~Bumps() { *place += kStep; } };
template struct Bumps<3>;
KERNEL(a_template_is_instantiated_by_name) { Bumps<3> bumps{out + ID}; out[ID] = GIVEN; }

template <class T>
struct Around {
  template <class U> struct Within { U value; __device__ Within() : value(6) {} };
  template <class U> struct Within<U*> { U* place; __device__ ~Within() { *place += 6; } };
};
struct HoldsWithin { Around<int>::Within<int> held; };
KERNEL(a_template_is_a_member) { HoldsWithin holder{}; out[ID] = GIVEN + holder.held.value; }
KERNEL(and_is_specialised) { Around<int>::Within<int*> within{out + ID}; out[ID] = GIVEN; }

struct Hidden { int value; __device__ int get() const { return value; } };
struct Hides : Hidden { int value; };
__device__ Hides hiding = {{11}, 22};
KERNEL(a_global_hides_a_member) { out[ID] = GIVEN + hiding.get(); }

enum Turn : int { kLeft, kAhead, kRight };
__device__ Turn operator+(Turn one, Turn other) { return Turn((int(one) + int(other)) % 3); }
__device__ Turn turn = kRight;
KERNEL(a_global_is_an_enumeration) { out[ID] = GIVEN + (int(turn) + int(turn)); }

__device__ __noinline__ Turn turn_of(int value) { return Turn(1 + (value & 1)); }
KERNEL(a_result_is_an_enumeration) { out[ID] = int(turn_of(GIVEN)) + int(turn_of(GIVEN + 2)); }

struct Queue { int next; __device__ int take() { return next++; } };
KERNEL(a_half_is_assigned_from_the_right) {
  __half slots[4] = {};
  Queue queue{GIVEN & 1};
  slots[queue.take()] = float(queue.next);
  out[ID] = float(slots[1]);
}

KERNEL(forwarding_converts) { out[ID] = 2 * (std::forward<float>(GIVEN) / 2); }

struct Addressed {
  int one, other;
  __host__ __device__ const int* operator&() const { return &other; }
  __device__ int first() const { return *(const int*)this; }
};
__device__ Addressed addressed{3, 4};
KERNEL(a_global_has_operators) { out[ID] = GIVEN + addressed.first(); }

struct Account {
  int value;
  template <const Account* kOther> __device__ int plus() const { return value + kOther->value; }
  __device__ int total() const;
};
__device__ Account account{100};
__device__ int Account::total() const { return plus<&account>(); }
KERNEL(an_argument_is_no_owner) { out[ID] = Account{GIVEN}.total(); }

template <class Body>
__global__ void a_lambda_has_nvccs_size(int* out, Body body) { out[ID] = sizeof(Body) + body(); }

int main() {
  fill();
  for (auto kernel : {constant_condition_converts, braces_bind_a_reference, a_list_copies, a_list_converts,
                      casts_to_references, an_increment_is_a_place, a_constant_has_effects, an_overload_is_kept,
                      a_target_has_effects, helpers_share_memory, a_base_copies_itself, a_base_is_sliced_off,
                      unnamed_bytes_are_copied, a_base_has_an_offset, a_loop_starts_a_loop, a_template_constructs,
                      bases_have_an_order, an_argument_changes_later, a_pointer_goes_on_to_neighbours,
                      an_address_is_taken_once, a_comma_waits_for_the_right_side, a_constant_is_punned,
                      a_templates_argument_has_a_type, postfix_gives_the_value_before,
                      a_library_has_its_own_forward, a_library_has_overloads, a_constant_is_evaluated_early,
                      a_constant_rounds_each_step, a_bound_has_a_comma, an_element_points_into_itself, a_template_copies,
                      a_base_keeps_out_of_its_padding, an_empty_member_is_made_last, a_target_changes_its_source,
                      a_template_has_an_attribute, its_constructor_converts, a_template_is_instantiated_by_name,
                      a_template_is_a_member, and_is_specialised, a_global_hides_a_member, a_global_is_an_enumeration,
                      a_result_is_an_enumeration, a_half_is_assigned_from_the_right, forwarding_converts,
                      a_global_has_operators, an_argument_is_no_owner})
    SHOW(kernel<<<kBlocks, kThreads>>>((const int*)device_in, (int*)device_out));
  int captured = errors;
  const auto body = [=] __host__ __device__() { return captured; };
  SHOW(a_lambda_has_nvccs_size<<<kBlocks, kThreads>>>((int*)device_out, body));
  return finish();
}
