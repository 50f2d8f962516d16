// Functions from the data of a mesh's file. They are made in a lower layer, since a partition reads them too.
#pragma once

#include <weakform/runtime/space/fields.hpp>
