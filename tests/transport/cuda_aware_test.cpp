#include "transport/cuda_aware.hpp"

#include "core/error.hpp"
#include "core/mpi.hpp"
#include "support/catch.hpp"

#include <array>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace halolink::transport {
namespace {

using Variables = std::map<std::string, std::string>;
using Verdict = std::optional<bool>;

constexpr Verdict yes = true;
constexpr Verdict no = false;
constexpr Verdict cannot_tell;
constexpr Verdict absent;

constexpr const char* open_mpi_version =
    "Open MPI v5.0.5, package: Open MPI user@host Distribution";
constexpr const char* spectrum = "Open MPI v10.4.0.03rtm0, package: IBM Spectrum MPI, ident: IBM";
constexpr const char* mpich = "MPICH Version:\t4.2.1\nMPICH configure:\t--prefix=/opt/MVAPICH2\n";
constexpr const char* cray = "MPI VERSION    : CRAY MPICH version 8.1.28.2 (ANL base 3.4a2)\n";
constexpr const char* mvapich2 = "MVAPICH2 Version      :\t2.3.7\n";
constexpr const char* mvapich = "MVAPICH Version:\t4.0\n";
constexpr const char* intel = "Intel(R) MPI Library 2021.14 for Linux* OS\n";
constexpr const char* stranger = "Acme MPI 1.0";

/// An MPI whose queries, where they are not `absent`, give these answers.
MpiFacts pretend(const char* version, const Variables& variables, Verdict open_mpi_query = absent,
                 Verdict mpich_query = absent) {
  MpiFacts facts;
  facts.version = version;
  if (open_mpi_query) facts.open_mpi_query = [answer = *open_mpi_query] { return answer; };
  if (mpich_query) facts.mpich_query = [mpich_query] { return mpich_query; };
  facts.variable = [variables](const char* name) -> std::optional<std::string> {
    const auto found = variables.find(name);
    if (found == variables.end()) return std::nullopt;
    return found->second;
  };
  return facts;
}

Verdict verdict(const MpiFacts& facts) { return ask_mpi(facts).aware; }

bool mentions(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

struct VendorSwitch {
  const char* version;
  const char* variable;
};

constexpr std::array vendor_switches{VendorSwitch{spectrum, "OMPI_MCA_pml_pami_enable_cuda"},
                                     VendorSwitch{cray, "MPICH_GPU_SUPPORT_ENABLED"},
                                     VendorSwitch{mvapich2, "MV2_USE_CUDA"},
                                     VendorSwitch{mvapich, "MVP_ENABLE_GPU"},
                                     VendorSwitch{mvapich, "MVP_USE_CUDA"},
                                     VendorSwitch{intel, "I_MPI_OFFLOAD"}};

TEST_CASE("Open MPI and MPICH are each believed through their own query", "[local]") {
  for (const Verdict own : {yes, no, absent}) {
    for (const Verdict other : {yes, no, absent}) {
      CHECK(verdict(pretend(open_mpi_version, {}, own, other)) == own);
      CHECK(verdict(pretend(mpich, {}, other, own)) == own);
    }
  }
  MpiFacts failing = pretend(mpich, {});
  failing.mpich_query = [] { return cannot_tell; };
  CHECK(verdict(failing) == cannot_tell);
}

TEST_CASE("Open MPI's yes needs its setting, and a UCX that has CUDA or is not used", "[local]") {
  const auto verdict_with = [](const open_mpi::Parameters& parameters, bool ucx_lacks_cuda) {
    MpiFacts facts = pretend(open_mpi_version, {}, yes);
    facts.open_mpi_parameters = [=] { return parameters; };
    facts.ucx_lacks_cuda = ucx_lacks_cuda;
    return verdict(facts);
  };
  CHECK(verdict_with({true, ""}, false) == yes);
  CHECK(verdict_with({false, ""}, false) == no);
  for (const char* pml : {"", "ucx", "ob1,ucx", "^cm"})
    CHECK(verdict_with({true, pml}, true) == cannot_tell);
  for (const char* pml : {"ob1", "^ucx", "^cm,ucx"}) CHECK(verdict_with({true, pml}, true) == yes);
}

#ifdef OPEN_MPI
TEST_CASE("Open MPI's settings and libraries can be read, and its thread level stays", "[local]") {
  const bool had_threads = mpi::is_thread_multiple();
  const char* const pml = std::getenv("OMPI_MCA_pml");
  const open_mpi::Parameters parameters = open_mpi::read_parameters();
  CHECK(parameters.pml);
  if (pml != nullptr) CHECK(parameters.pml == pml);
  CHECK(mpi::is_thread_multiple() == had_threads);
  CHECK(open_mpi::has_loaded("libmpi."));
  CHECK_FALSE(open_mpi::has_loaded("mpi."));
}
#endif

TEST_CASE("Intel MPI may have taken Level Zero, so it is asked or must be told", "[local]") {
  const Variables offload{{"I_MPI_OFFLOAD", "1"}};
  CHECK(verdict(pretend(intel, offload)) == cannot_tell);
  for (const Verdict query : {yes, no})
    CHECK(verdict(pretend(intel, offload, absent, query)) == query);
}

TEST_CASE("The query that aborts MPICH 3.4 is never put to it or its heirs", "[local]") {
  for (const char* version : {mpich, cray, mvapich, intel, stranger}) {
    bool asked = false;
    MpiFacts facts = pretend(version, {});
    facts.open_mpi_query = [&asked] { return asked = true; };
    ask_mpi(facts);
    CAPTURE(version);
    CHECK_FALSE(asked);
  }
}

TEST_CASE("A vendor's own variable switches it, and is quoted as the evidence", "[local]") {
  const std::map<std::string, Verdict> values{
      {"1", yes}, {"0", no}, {"off", no}, {"yes", cannot_tell}};
  for (const VendorSwitch& vendor : vendor_switches) {
    for (const auto& [value, expected] : values) {
      const MpiAnswer answer = ask_mpi(
          pretend(vendor.version, {{vendor.variable, value}, {"I_MPI_OFFLOAD_MODE", "cuda"}}));
      CAPTURE(answer.evidence);
      CHECK(answer.aware == expected);
      CHECK(mentions(answer.evidence, concat(vendor.variable, " is '", value, "'")));
    }
  }
}

TEST_CASE("A vendor that needs switching on says no until it is, and says how", "[local]") {
  const std::map<std::string, std::string> remedies{{spectrum, "-gpu"},
                                                    {cray, "MPICH_GPU_SUPPORT_ENABLED=1"},
                                                    {mvapich2, "MV2_USE_CUDA=1"},
                                                    {intel, "I_MPI_OFFLOAD=1"}};
  for (const auto& [version, remedy] : remedies) {
    const MpiAnswer answer = ask_mpi(pretend(version.c_str(), {}, yes, yes));
    CAPTURE(answer.evidence, answer.remedy);
    CHECK(answer.aware == no);
    CHECK(mentions(answer.remedy, remedy));
  }
}

TEST_CASE("One vendor's variable changes nothing under another's MPI", "[local]") {
  for (const char* version :
       {open_mpi_version, spectrum, mpich, cray, mvapich2, mvapich, intel, stranger}) {
    for (const VendorSwitch& other : vendor_switches) {
      if (other.version == version) continue;
      for (const Verdict query : {yes, no, absent}) {
        for (const char* value : {"0", "1"}) {
          CAPTURE(version, other.variable, value);
          CHECK(verdict(pretend(version, {{other.variable, value}}, query, query)) ==
                verdict(pretend(version, {}, query, query)));
        }
      }
    }
  }
}

TEST_CASE("A variable cannot switch on what an MPI lacks", "[local]") {
  CHECK(verdict(pretend(mvapich2, {{"MV2_USE_CUDA", "1"}}, no)) == no);
  CHECK(verdict(pretend(mvapich, {{"MVP_ENABLE_GPU", "1"}}, absent, no)) == no);
  CHECK(verdict(pretend(intel, {{"I_MPI_OFFLOAD", "1"}, {"I_MPI_OFFLOAD_MODE", "l0"}})) == no);
  for (const char* old : {"Intel(R) MPI Library 2021.9 for Linux* OS",
                          "Intel(R) MPI Library 2019 Update 12 for Linux* OS"}) {
    CHECK(verdict(pretend(old, {{"I_MPI_OFFLOAD", "1"}})) == no);
  }
}

TEST_CASE("MVAPICH's query decides while its variables are unset", "[local]") {
  for (const Verdict query : {yes, no, absent}) {
    CHECK(verdict(pretend(mvapich, {}, absent, query)) == query);
  }
  CHECK(verdict(pretend(mvapich, {{"MVP_ENABLE_GPU", "0"}}, absent, yes)) == no);
}

TEST_CASE("An unknown MPI is named, and not guessed at", "[local]") {
  const MpiAnswer answer = ask_mpi(pretend(stranger, {}, yes, yes));
  CHECK(answer.aware == cannot_tell);
  CHECK(mentions(answer.evidence, stranger));
}

TEST_CASE("The MPI that runs these tests is recognised", "[local]") {
  const MpiAnswer answer = ask_mpi(observe_mpi());
  CAPTURE(answer.evidence);
  CHECK_FALSE(mentions(answer.evidence, "knows no way"));
}

/// `y`, `n`, or `!` for an error.
char outcome(Verdict mpi_says, Switch build, std::optional<Switch> setting, bool has_gpu) {
  try {
    return decide_cuda_awareness({mpi_says, "", ""}, build, setting, has_gpu).aware ? 'y' : 'n';
  } catch (const Error&) {
    return '!';
  }
}

TEST_CASE("Every answer, build, setting and GPU gives the documented outcome", "[local]") {
  struct Row {
    Switch build;
    std::optional<Switch> setting;
    // When MPI says yes, says no, and cannot tell.
    std::string with_gpu;
    std::string without_gpu;
  };
  const std::vector<Row> table{
      {Switch::automatic, std::nullopt, "ynn", "ynn"},
      {Switch::automatic, Switch::automatic, "ynn", "ynn"},
      {Switch::automatic, Switch::on, "yyy", "yyy"},
      {Switch::automatic, Switch::off, "nnn", "nnn"},
      {Switch::on, std::nullopt, "y!y", "yny"},
      {Switch::on, Switch::automatic, "ynn", "ynn"},
      {Switch::on, Switch::on, "yyy", "yyy"},
      {Switch::on, Switch::off, "nnn", "nnn"},
      {Switch::off, std::nullopt, "nnn", "nnn"},
      {Switch::off, Switch::automatic, "ynn", "ynn"},
      {Switch::off, Switch::on, "yyy", "yyy"},
      {Switch::off, Switch::off, "nnn", "nnn"},
  };
  for (const Row& row : table) {
    for (const bool has_gpu : {true, false}) {
      std::string outcomes;
      for (const Verdict says : {yes, no, cannot_tell}) {
        outcomes += outcome(says, row.build, row.setting, has_gpu);
      }
      CAPTURE(&row - table.data(), has_gpu);
      CHECK(outcomes == (has_gpu ? row.with_gpu : row.without_gpu));
    }
  }
}

TEST_CASE("A reason gives the evidence, and the remedy for a no", "[local]") {
  const auto reason = [](Verdict says, Switch build, std::optional<Switch> setting) {
    try {
      return decide_cuda_awareness({says, "EVIDENCE", "REMEDY"}, build, setting, true).reason;
    } catch (const Error& error) {
      return cause_of(error);
    }
  };
  for (const Verdict says : {yes, no, cannot_tell}) {
    CHECK(mentions(reason(says, Switch::automatic, {}), "EVIDENCE"));
    CHECK(mentions(reason(says, Switch::automatic, {}), "REMEDY") == (says != yes));
    CHECK(mentions(reason(says, Switch::on, {}), "EVIDENCE"));
    CHECK(mentions(reason(says, Switch::off, {}), "built with CUDA_AWARE_MPI=OFF"));
    CHECK(mentions(reason(says, Switch::off, Switch::on), "HALOLINK_CUDA_AWARE_MPI is on"));
    CHECK(mentions(reason(says, Switch::on, Switch::off), "HALOLINK_CUDA_AWARE_MPI is off"));
  }
  CHECK(mentions(reason(cannot_tell, Switch::automatic, {}), "set HALOLINK_CUDA_AWARE_MPI=on"));
  for (const char* part : {"built with CUDA_AWARE_MPI=ON", "REMEDY", "HALOLINK_CUDA_AWARE_MPI"}) {
    CHECK(mentions(reason(no, Switch::on, {}), part));
  }
}

}  // namespace
}  // namespace halolink::transport
