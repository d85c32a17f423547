// Sums bytes over 1,536 channels, each shifted by its own delay. A thread works out its X by Y sums in turn.
#include <vector>

#include "launching.h"

constexpr int SAMPLES = 25000, MEASURES = 2048, CHANNELS = 1536, PITCH = SAMPLES + 650;

template <int X, int Y>
__global__ void dedisperse(const unsigned char* signal, const float* delays, float* out) {
    int left = (blockIdx.x * blockDim.x + threadIdx.x) * X, top = (blockIdx.y * blockDim.y + threadIdx.y) * Y;
    for (int x = left; x < left + X; ++x)
        for (int y = top; y < top + Y; ++y) {
            if (x >= SAMPLES || y >= MEASURES) continue;
            float sum = 0, measure = 0.02f * y;
            for (int channel = 0; channel < CHANNELS; ++channel)
                sum += signal[channel * PITCH + x + unsigned(measure * delays[channel])];
            out[y * SAMPLES + x] = sum;
        }
}

// In samples of 40.96 microseconds, for channels of 0.195 MHz from 1,425 MHz up.
float* delays() {
    auto seconds = [](int channel) { return 4148.808 / pow(1425 + 0.1953125 * channel, 2); };
    std::vector<float> values;
    for (int channel = 0; channel < CHANNELS; ++channel)
        values.push_back((seconds(channel) - seconds(CHANNELS - 1)) / 40.96e-6);
    float* data = array<float>(CHANNELS);
    cudaMemcpy(data, values.data(), CHANNELS * sizeof(float), cudaMemcpyHostToDevice);
    return data;
}

template <int X, int Y>
void offer(const Request& request) {
    if (request.number(3) != X || request.number(4) != Y) return;
    dim3 block(request.number(1), request.number(2));
    dim3 grid(blocks_for(SAMPLES, block.x * X), blocks_for(MEASURES, block.y * Y));
    unsigned char* signal = array<unsigned char>(CHANNELS * PITCH);
    dedisperse<X, Y><<<grid, block>>>(signal, delays(), array<float>(MEASURES * SAMPLES));
}

int main(int count, char** words) {
    Request request{count, words};
    offer<1, 1>(request);
    offer<4, 1>(request);
    offer<1, 4>(request);
    return finish();
}
