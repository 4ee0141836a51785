#include <gmock/gmock.h>
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "ofi/party.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;

bool is_readable(int descriptor, int milliseconds) {
  pollfd request{.fd = descriptor, .events = POLLIN};
  return ::poll(&request, 1, milliseconds) == 1;
}

TEST(Info, HonoursHintsAndHasNoDataForWhatCannotBeDone) {
  const Info info = find_info([](fi_info& hints) {
    hints.caps = FI_TAGGED | FI_SEND;
    hints.mode = FI_CONTEXT;
  });
  EXPECT_STREQ(info->fabric_attr->prov_name, "weft");  // And no utility provider on top of it.
  EXPECT_EQ(info->next, nullptr);
  EXPECT_EQ(info->caps & (FI_MSG | FI_TAGGED | FI_SEND | FI_RECV | FI_DIRECTED_RECV), FI_TAGGED | FI_SEND);
  EXPECT_EQ(std::tuple(info->mode, info->domain_attr->cq_data_size), std::tuple(0, 8));
  EXPECT_FALSE(find_info(with(FI_HMEM)));
  EXPECT_FALSE(find_info(with(FI_MULTICAST)));
  EXPECT_FALSE(find_info([](fi_info& hints) { hints.domain_attr->cq_data_size = 9; }));
  EXPECT_FALSE(find_info([](fi_info& hints) { hints.tx_attr->inject_size = 1 << 20; }));
  EXPECT_FALSE(find_info([](fi_info& hints) { hints.addr_format = FI_SOCKADDR_IB; }));
}

TEST(Info, QueueSizesAreReal) {
  const Party party([](fi_info& hints) { hints.rx_attr->size = hints.tx_attr->size = 2; });
  ASSERT_EQ(party.info->rx_attr->size, 2);
  const fi_msg_tagged unmatched{.addr = party.meet(party.name())};
  for (const int expected : {0, 0, -FI_EAGAIN}) {
    EXPECT_EQ(fi_recv(party.endpoint, nullptr, 0, nullptr, 0, nullptr), expected);
    EXPECT_EQ(fi_tsendmsg(party.endpoint, &unmatched, FI_MATCH_COMPLETE), expected);
  }
}

TEST(Info, AnErrorEntryIsAsLongAsTheCallersVersionSays) {
  for (const std::uint32_t version : {std::uint32_t{FI_VERSION(1, 4)}, api, fi_version()}) {
    const Party party({}, version);
    must(fi_recv(party.endpoint, nullptr, 0, nullptr, 0, nullptr));
    must(fi_cancel(&party.endpoint->fid, nullptr));
    struct {
      fi_cq_err_entry entry{.err_data_size = 5};
      fi_addr_t source = 5;
    } room;
    ASSERT_EQ(fi_cq_sread(party.receives, &room, 1, nullptr, patience), -FI_EAVAIL);
    must(fi_cq_readerr(party.receives, &room.entry, 0));
    EXPECT_EQ(room.entry.err_data_size == 5, version < FI_VERSION(1, 5));
    EXPECT_EQ(room.source == 5, version < FI_VERSION(1, 20));
  }
}

TEST(Objects, InUseAreBusyAndGoOnWorking) {
  Party party;
  fid_cntr* counter = party.open_counter();
  must(fi_ep_bind(party.endpoint, &counter->fid, FI_RECV));
  for (fid_t used : {&party.fabric->fid, &party.domain->fid, &party.addresses->fid, &party.events->fid,
                     &party.transmits->fid, &party.receives->fid, &counter->fid}) {
    ASSERT_EQ(fi_close(used), -FI_EBUSY);
  }
  must(fi_recv(party.endpoint, nullptr, 0, nullptr, 0, nullptr));
  must(fi_inject(party.endpoint, "", 0, party.meet(party.name())));
  EXPECT_EQ(party.received().err, 0);
  EXPECT_EQ(fi_cntr_read(counter), 1);
}

TEST(Addresses, ABadOneIsReportedForItsEntry) {
  Party party;
  sockaddr_in names[]{party.name(), {}, party.name(), party.name()};
  names[2].sin_port = 0;
  fi_addr_t addresses[4];
  int errors[4];
  EXPECT_EQ(fi_av_insert(party.addresses, names, 4, addresses, FI_SYNC_ERR, errors), 2);
  EXPECT_THAT(addresses, ElementsAre(0, FI_ADDR_NOTAVAIL, FI_ADDR_NOTAVAIL, 1));
  EXPECT_THAT(errors, ElementsAre(0, FI_EADDRNOTAVAIL, FI_EADDRNOTAVAIL, 0));

  fid_av* eventful = party.open_addresses({.flags = FI_EVENT});
  EXPECT_EQ(fi_av_insert(eventful, names, 2, addresses, 0, nullptr), -FI_ENOEQ);
  must(fi_av_bind(eventful, &party.events->fid, 0));
  EXPECT_EQ(fi_av_insert(eventful, names, 2, addresses, 0, nullptr), 0);
  fi_eq_err_entry error{};
  must(fi_eq_readerr(party.events, &error, 0));
  EXPECT_EQ(std::tuple(error.err, error.data), std::tuple(FI_EADDRNOTAVAIL, 1));
  std::uint32_t type = 0;
  fi_eq_entry entry{};
  must(fi_eq_read(party.events, &type, &entry, sizeof entry, 0));
  EXPECT_EQ(std::tuple(type, entry.data), std::tuple(FI_AV_COMPLETE, 1));
}

TEST(Addresses, ARangeIsInsertedLookedUpAndRemoved) {
  const Party party;
  fi_addr_t addresses[4];
  ASSERT_EQ(fi_av_insertsym(party.addresses, "127.0.0.255", 2, "5000", 2, addresses, 0, nullptr), 4);
  sockaddr_in name{};
  std::size_t size = sizeof name;
  must(fi_av_lookup(party.addresses, addresses[3], &name, &size));
  char text[64];
  size = sizeof text;
  EXPECT_STREQ(fi_av_straddr(party.addresses, &name, text, &size), "fi_sockaddr_in://127.0.1.0:5001");
  must(fi_av_remove(party.addresses, &addresses[1], 1, 0));
  EXPECT_EQ(fi_inject(party.endpoint, "", 0, addresses[1]), -FI_EINVAL);
  EXPECT_EQ(fi_av_insertsvc(party.addresses, "127.0.0.1", "5000", addresses, 0, nullptr), 1);
  EXPECT_EQ(addresses[0], 1);
}

TEST(Addresses, ANamedVectorIsShared) {
  Party writer;
  Party reader;
  const std::string label = "test" + std::to_string(::getpid());
  EXPECT_THROW(reader.open_addresses({.name = label.c_str(), .flags = FI_READ}), std::runtime_error);
  fid_av* written = writer.open_addresses({.name = label.c_str()});
  reader.addresses = reader.open_addresses({.name = label.c_str(), .flags = FI_READ});
  const sockaddr_in name = writer.name();
  ASSERT_EQ(fi_av_insert(written, &name, 1, nullptr, 0, nullptr), 1);
  must(fi_recv(writer.endpoint, nullptr, 0, nullptr, 0, nullptr));
  must(fi_inject(reader.open_endpoint(), "", 0, 0));
  EXPECT_EQ(writer.received().err, 0);
}

TEST(Counters, ThatHavePassedTheThresholdReturnAtOnce) {
  Party party;
  fid_cntr* counter = party.open_counter();
  must(fi_cntr_add(counter, 5));
  EXPECT_EQ(fi_cntr_wait(counter, 3, -1), 0);
  EXPECT_EQ(fi_cntr_wait(counter, 6, 20), -FI_ETIMEDOUT);
  const std::jthread other([&] { fi_cntr_add(counter, 1); });
  EXPECT_EQ(fi_cntr_wait(counter, 6, -1), 0);
}

TEST(Waiting, ADescriptorIsReadableOnceThereIsAnEntry) {
  const Party near;
  const Party far;
  int descriptor = -1;
  fid_t queue = &far.receives->fid;
  must(fi_control(queue, FI_GETWAIT, &descriptor));
  must(fi_recv(far.endpoint, nullptr, 0, nullptr, 0, nullptr));
  EXPECT_EQ(fi_trywait(far.fabric, &queue, 1), 0);
  EXPECT_FALSE(is_readable(descriptor, 0));
  must(fi_inject(near.endpoint, "", 0, near.meet(far.name())));
  while (fi_trywait(far.fabric, &queue, 1) == 0) ASSERT_TRUE(is_readable(descriptor, patience));
  EXPECT_EQ(far.received().err, 0);
  const std::jthread other([&] { fi_cq_signal(far.receives); });
  fi_cq_tagged_entry entry{};
  EXPECT_EQ(fi_cq_sread(far.receives, &entry, 1, nullptr, -1), -FI_EAGAIN);
}

TEST(Waiting, SetsWatchTheirMembers) {
  Party party;
  fi_wait_attr waiting{.wait_obj = FI_WAIT_UNSPEC};
  fid_wait* wait_set = nullptr;
  must(fi_wait_open(party.fabric, &waiting, &wait_set));
  party.receives = party.open_queue(
      {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_SET, .wait_set = party.keep(wait_set)});
  fi_poll_attr polling{};
  fid_poll* poll_set = nullptr;
  must(fi_poll_open(party.domain, &polling, &poll_set));
  must(fi_poll_add(party.keep(poll_set), &party.receives->fid, 0));
  void* ready = nullptr;
  EXPECT_EQ(fi_wait(wait_set, 10), -FI_ETIMEDOUT);
  EXPECT_EQ(fi_poll(poll_set, &ready, 1), 0);
  fid_ep* endpoint = party.open_endpoint();
  char byte = 0;
  must(fi_recv(endpoint, &byte, 1, nullptr, 0, nullptr));
  must(fi_injectdata(endpoint, "a", 1, 7, party.meet(Party::name_of(&endpoint->fid))));
  EXPECT_EQ(fi_wait(wait_set, patience), 0);
  EXPECT_EQ(fi_poll(poll_set, &ready, 1), 1);
  EXPECT_EQ(ready, &party);
  const Done done = party.received();
  EXPECT_EQ(std::tuple(done.len, done.data), std::tuple(1, 0));  // The format ends before the data.
}

TEST(Contexts, ASharedOneReportsWhereTheEndpointThatGotTheMessageDoes) {
  const Party near;
  Party far;
  fid_ep* shared = nullptr;
  must(fi_srx_context(far.domain, far.info->rx_attr, &shared, nullptr));
  far.keep(shared);
  std::vector<fid_cq*> queues;
  for (int count = 0; count < 2; ++count) {
    queues.push_back(far.receives = far.open_queue({.wait_obj = FI_WAIT_UNSPEC}));
    near.meet(Party::name_of(&far.open_endpoint(nullptr, &shared->fid)->fid));
    must(fi_recv(shared, nullptr, 0, nullptr, 0, count == 0 ? &far : nullptr));
  }
  must(fi_inject(near.endpoint, "", 0, 1));
  EXPECT_EQ(Party::next_of(queues[1]).op_context, &far);
  EXPECT_TRUE(Party::is_empty(queues[0]));
  EXPECT_EQ(fi_close(&shared->fid), -FI_EBUSY);
}

TEST(Contexts, EachOfAScalableEndpointGetsItsOwnMessages) {
  const Party near(with(FI_NAMED_RX_CTX));
  Party far([](fi_info& hints) { hints.ep_attr->rx_ctx_cnt = 2; });
  fid_ep* scalable = nullptr;
  must(fi_scalable_ep(far.domain, far.info.get(), &scalable, nullptr));
  must(fi_scalable_ep_bind(far.keep(scalable), &far.addresses->fid, 0));
  std::string buffer = "..";
  for (const int index : {0, 1}) {
    fid_ep* context = nullptr;
    must(fi_rx_context(scalable, index, nullptr, &context, nullptr));
    must(fi_ep_bind(far.keep(context), &far.receives->fid, FI_RECV));
    must(fi_enable(context));
    must(fi_recv(context, &buffer[index], 1, nullptr, 0, nullptr));
  }
  const fi_addr_t address = near.meet(Party::name_of(&scalable->fid));
  for (const int index : {1, 0, 2})
    must(fi_inject(near.endpoint, &"abc"[index], 1, fi_rx_addr(address, index, 4)));
  EXPECT_EQ(far.received().err + far.received().err, 0);
  EXPECT_EQ(buffer, "ab");
  EXPECT_EQ(near.sent().err, FI_EINVAL);
}

}  // namespace
}  // namespace weft::test
