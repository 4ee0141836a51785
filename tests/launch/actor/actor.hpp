#pragma once

#include <map>
#include <string>

// An actor is a rank that does what its arguments say, in order. "1:exit=3" is a step for rank 1 alone.
namespace actor {

using Argument = const std::string&;
using Steps = std::map<std::string, void (*)(Argument)>;

/// The steps that talk to the job: through MPI in one kind of actor, and through bootstrap in the other.
[[gnu::visibility("default")]] Steps job_steps();

}  // namespace actor
