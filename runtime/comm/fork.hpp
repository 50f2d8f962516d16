#pragma once

namespace weakform {

/// Whether this process, or one that it was forked from, is one of several ranks.
bool descends_from_rank();

/// Whether this process was forked from one of several ranks. It then has a copy of its parent's connections,
/// and any call of MPI could take the parent's messages.
bool is_child_of_rank();

}  // namespace weakform
