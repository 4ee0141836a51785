// Two ranks pass a number back and forth, and time it.
//
//     weft run -n 2 ping_pong

#include <chrono>
#include <iostream>
#include <weft/weft.hpp>

int main() try {
  const weft::Endpoint job = weft::Endpoint::join().value();
  if (job.size() != 2) throw std::runtime_error("this takes two ranks: weft run -n 2");
  const weft::Peer other{1 - job.rank()};
  constexpr weft::Tag tag = 0;
  constexpr int hits = 20'000;
  job.barrier().value();

  const auto start = std::chrono::steady_clock::now();
  int ball = 0;
  for (int hit = 0; hit < hits; ++hit) {
    if (hit % 2 == static_cast<int>(job.rank())) {
      job.send(other, tag, ++ball).value();
    } else {
      job.receive(other, tag, ball).value();
    }
  }
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;

  if (job.rank() == 0)
    std::cout << ball << " hits over " << job.link_to(other) << ", " << took.count() / hits << " us each\n";
} catch (const std::exception& problem) {
  std::cerr << "ping_pong: " << problem.what() << '\n';
  return 1;
}
