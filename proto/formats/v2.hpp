#pragma once

#include "proto/formats/four_lanes.hpp"
#include "proto/formats/sections.hpp"

/// Reads what version 2 of the stored formats had in another form than today's. Each throws Damage.
namespace clickodds::v2 {

ExampleList read_examples(Reader& in);

/// Reads the section if it is one of the model's. The weights go into `table`, to be folded.
void read_model_section(SectionReader& section, Model& model, four_lanes::Table& table);

/// What it says of the weights goes into `old`.
WeightUpdate read_update(Reader& in, four_lanes::Update& old);

}  // namespace clickodds::v2
