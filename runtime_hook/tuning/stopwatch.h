// Times one launch with CUDA events. Written as tables.h is.
namespace {
namespace clangpass_hook {

namespace library {
extern "C" {
::cudaError_t clangpass_record_event(::cudaEvent_t, ::cudaStream_t) __asm__("cudaEventRecord" CLANGPASS_STREAM_SUFFIX);
int clangpass_usleep(unsigned) __asm__("usleep");
}
}  // namespace library

const unsigned kEagerPolls = 2000, kPauseMicroseconds = 100;
const unsigned kMostPauses = 300000;  // half a minute or more
const long long kNoTime = -1, kStuck = -2;

// It waits for the launch. A time that was read later would be lost to a crash or to cudaDeviceReset.
class Stopwatch {
 public:
  // In its usual mode, asking about an event would spoil a capture that is under way in another stream.
  explicit Stopwatch(::cudaStream_t stream)
      : stream_(stream), mode_(::cudaStreamCaptureModeRelaxed), events_(), has_started_(false) {
    failed(::cudaThreadExchangeStreamCaptureMode(&mode_));
    for (::cudaEvent_t& event : events_)
      if (failed(::cudaEventCreateWithFlags(&event, 0))) event = nullptr;
  }

  Stopwatch(const Stopwatch&) = delete;

  ~Stopwatch() {
    const bool has_launch_failed = has_unchecked_error();
    for (::cudaEvent_t event : events_)
      if (event) (void)::cudaEventDestroy(event);
    (void)::cudaThreadExchangeStreamCaptureMode(&mode_);
    if (!has_launch_failed) (void)::cudaGetLastError();
  }

  void start() { has_started_ = events_[0] && events_[1] && !failed(library::clangpass_record_event(events_[0], stream_)); }

  // In nanoseconds. Earlier work in the stream may be waiting for something that the program does next, so it gives up.
  long long stop() {
    if (!has_started_ || failed(library::clangpass_record_event(events_[1], stream_))) return kNoTime;
    ::cudaError_t status;
    for (unsigned polls = 0; (status = ::cudaEventQuery(events_[1])) == ::cudaErrorNotReady; ++polls) {
      failed(status);
      if (polls == kEagerPolls + kMostPauses) return kStuck;
      if (polls >= kEagerPolls) library::clangpass_usleep(kPauseMicroseconds);
    }
    float milliseconds;
    if (failed(status) || failed(::cudaEventElapsedTime(&milliseconds, events_[0], events_[1]))) return kNoTime;
    return static_cast<long long>(milliseconds * 1e6);
  }

 private:
  ::cudaStream_t stream_;
  ::cudaStreamCaptureMode mode_;
  ::cudaEvent_t events_[2];
  bool has_started_;
};

}  // namespace clangpass_hook
}  // namespace
