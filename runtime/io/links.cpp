#include <weakform/runtime/io/links.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/io/pending_file.hpp>

namespace weakform {

namespace fs = std::filesystem;

fs::path behind_links(const fs::path& path) {
  // The kernel knows of loops, and of links that this user must not follow.
  std::error_code error;
  if (fs::status(path, error).type() == fs::file_type::none) refuse_writing(path, error.value());
  fs::path target = path;
  while (fs::is_symlink(target, error)) target = target.parent_path() / fs::read_symlink(target);
  return target;
}

void link_companion(const fs::path& path, const fs::path& companion) {
  const fs::path alias = path.parent_path() / companion.filename();
  if (alias == companion) return;
  const auto place_of = [](const fs::path& name) {
    return fs::weakly_canonical(fs::absolute(behind_links(name)));
  };
  const fs::path place = place_of(companion);
  if (place_of(alias) == place) return;
  std::error_code error;
  fs::create_symlink(place.lexically_relative(fs::canonical(fs::absolute(path).parent_path())), alias, error);
  if (error == std::errc::file_exists)
    throw Error("cannot write ", path.string(), ": it is a link, and its data go to ", companion.string(),
                ", but a reader would find ", alias.string(), " in their place. Move that away");
  if (error) refuse_writing(alias, error.value());
}

}  // namespace weakform
