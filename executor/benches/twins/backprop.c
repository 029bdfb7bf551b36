/* The twin of backprop.aup. */
#include <math.h>
#include "twin.h"

#define RATE 0.02
#define MOMENTUM 0.3

struct neuron { double activation, weight, delta; };

static double squash(double x) {
    return x / (1 + fabs(x));
}

static double slope(double y) {
    return (1 - fabs(y)) * (1 - fabs(y));
}

int main(void) {
    int n = parameter("n"), width = parameter("inputs"), neurons = parameter("neurons");
    double *features = NEW(double, n * width), *targets = NEW(double, n);
    double *weights = NEW(double, neurons * width), *changes = NEW(double, neurons * width);
    struct neuron *hidden = NEW(struct neuron, neurons);
    for (int s = 0; s < n; s++) {
        double *in = features + s * width;
        for (int i = 0; i < width; i++) in[i] = draw() % 2001 / 1000.0 - 1;
        targets[s] = in[width - 1] > in[width - 2] ? 0.8 : -0.8;
    }
    for (int i = 0; i < neurons * width; i++) weights[i] = draw() % 201 / 1000.0 - 0.1;
    for (int j = 0; j < neurons; j++) hidden[j].weight = draw() % 201 / 1000.0 - 0.1;
    start();
    double loss = 0;
    for (int s = 0; s < n; s++) {
        double *in = features + s * width, output = 0;
        for (int j = 0; j < neurons; j++) {
            double total = 0;
            for (int i = 0; i < width; i++) total += weights[j * width + i] * in[i];
            hidden[j].activation = squash(total);
        }
        for (int j = 0; j < neurons; j++) output += hidden[j].weight * hidden[j].activation;
        output = squash(output);
        double error = targets[s] - output, delta = error * slope(output);
        loss += error * error;
        for (int j = 0; j < neurons; j++) {
            hidden[j].delta = delta * hidden[j].weight * slope(hidden[j].activation);
            hidden[j].weight += RATE * delta * hidden[j].activation;
        }
        for (int j = 0; j < neurons; j++) {
            for (int i = 0; i < width; i++) {
                double change = RATE * hidden[j].delta * in[i] + MOMENTUM * changes[j * width + i];
                changes[j * width + i] = change;
                weights[j * width + i] += change;
            }
        }
    }
    stop();
    answer("loss", loss);
    answer("answer", loss + sum(weights, neurons * width));
}
