// Uses the umbrella header and the default runtime.

#include "pollen/pollen.h"
#include "tools/consumer/round_trip.h"

int main() { return consumer::RunRoundTrip(pollen::MakeRuntime()); }
