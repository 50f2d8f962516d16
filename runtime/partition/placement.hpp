// Which rank each part goes to.
#pragma once

#include <weakform/runtime/partition/graph.hpp>

namespace weakform {

/// How many ranks each node has, in the order in which the ranks first show them.
std::vector<int> sizes_of_nodes(std::span<const int> node_of_rank);

/// The rank of each part, chosen so that little of the `traffic` between parts leaves a node, and never
/// more than if part i went to rank i. There are as many parts as ranks. Ranks with equal `node_of_rank`
/// share a node; nodes may differ in size, and their ranks need not be consecutive.
std::vector<int> place_parts(const WeightedGraph& traffic, std::span<const int> node_of_rank);

}  // namespace weakform
