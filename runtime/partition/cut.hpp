// Cuts graphs into parts with little weight between them. Each function gives the part of each vertex.
#pragma once

#include <weakform/runtime/partition/graph.hpp>

namespace weakform {

/// With fewer vertices to a part, METIS's k-way cut leaves parts empty, and complains on standard output.
inline constexpr Index fewest_for_k_way = 100;

/// Collective, and only in a build with MPI. Each rank gives its rows of the graph as CSR. Vertices are
/// numbered rank by rank.
std::vector<int> petsc_cut(std::vector<Index> starts, std::vector<Index> neighbours, int parts);

/// Whether this build has METIS, without which nothing below may be called.
bool has_metis();

/// No part has over 3% more than its share, rounded up, and none is empty unless there are too few vertices.
std::vector<int> cut_evenly(const WeightedGraph& graph, int parts);

/// As even, but cut into groups of so many consecutive parts first, which leaves less weight between groups.
std::vector<int> cut_in_groups(const WeightedGraph& graph, std::span<const int> parts_of_group);

/// The parts have exactly these sizes, which sum to the graph's.
std::vector<int> cut_exactly(const WeightedGraph& graph, std::span<const Index> sizes);

// METIS's own cuts, which only aim at their sizes.

std::vector<int> metis_k_way(const WeightedGraph& graph, int parts);
std::vector<int> metis_bisection(const WeightedGraph& graph, Index first_size);

}  // namespace weakform
