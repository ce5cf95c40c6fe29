# Run with cmake -P. Writes HASH_FILE, with a hash of the kernels' SOURCES and of the GENERATORS that print their entry
# points, and TEXT_FILE, with those sources. Paths are relative to ROOT.
set(hash "")
foreach(file IN LISTS SOURCES GENERATORS)
    file(SHA256 ${ROOT}/${file} own)
    string(SHA256 hash "${hash}${own}")
endforeach()
string(SUBSTRING ${hash} 0 16 hash)
file(WRITE ${HASH_FILE} "#include \"gpu/further_kernels.hpp\"
std::uint64_t tesselt::gpu::kernel_sources_hash() { return 0x${hash}U; }\n")

file(WRITE ${TEXT_FILE} "#include \"builder/embedded.hpp\"
std::vector<tesselt::builder::SourceFile> tesselt::builder::embedded_sources() { return {\n")
foreach(file IN LISTS SOURCES)
    file(READ ${ROOT}/${file} text)
    file(APPEND ${TEXT_FILE} "{\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(APPEND ${TEXT_FILE} "}; }\n")
