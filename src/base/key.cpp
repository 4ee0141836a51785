#include "base/key.hpp"

#include <sodium/crypto_auth.h>
#include <sodium/randombytes.h>

namespace weft {
namespace {

static_assert(sizeof(Key) == crypto_auth_KEYBYTES && sizeof(Proof) == crypto_auth_BYTES);

const unsigned char* raw(Bytes bytes) noexcept {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

}  // namespace

void fill_random(MutableBytes bytes) noexcept {
  // libsodium sets its generator up on first use, without a lock.
  [[maybe_unused]] static const bool stirred = (randombytes_stir(), true);
  randombytes_buf(bytes.data(), bytes.size());
}

Proof prove(const Key& key, Bytes statement) noexcept {
  Proof proof;
  crypto_auth(reinterpret_cast<unsigned char*>(proof.data()), raw(statement), statement.size(), raw(key));
  return proof;
}

bool verify(const Key& key, Bytes statement, const Proof& proof) noexcept {
  return crypto_auth_verify(raw(proof), raw(statement), statement.size(), raw(key)) == 0;
}

}  // namespace weft
