#include <catch2/catch_test_macros.hpp>

#include <weakform/runtime/io/fields.hpp>
#include <weakform/runtime/mesh/builtin.hpp>

using namespace weakform;

TEST_CASE("Fields belong to their mesh, and do not keep it alive") {
  std::weak_ptr<const int> kept_by_mesh;
  {
    Mesh mesh = UnitIntervalMesh(2);
    kept_by_mesh = mesh.source().derived<int>([] { return 0; });
    mesh.attach("k", {false, {}, {1, 0}, {10, 20}});
    for (const View<double> values = fields(mesh).at("k").array(); double& value : values) value += 1;

    const Mesh copy = mesh;
    CHECK(fields(copy).at("k").at(std::vector{0.25, 0.75}) == std::vector<double>{21, 11});
    const InputData now = field_by_input(copy, "k");
    REQUIRE(now.rows.size() == 2);
    for (std::size_t i = 0; i < 2; ++i) CHECK(now.values[i] == (now.rows[i] == 0 ? 21 : 11));
  }
  CHECK(kept_by_mesh.expired());
}
