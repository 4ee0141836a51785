#include <gmock/gmock.h>

#include <cstring>

#include "ofi/party.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

struct Event {
  std::uint32_t type = UINT32_MAX;
  fid_t subject = nullptr;
  Info info{nullptr, fi_freeinfo};
  int error = 0;
  std::string data;
};

Event next_event(const Party& party) {
  alignas(fi_eq_cm_entry) std::array<char, 2048> buffer{};
  Event event;
  const ssize_t size = fi_eq_sread(party.events, &event.type, buffer.data(), buffer.size(), patience, 0);
  if (size == -FI_EAVAIL) {
    fi_eq_err_entry entry{};
    must(fi_eq_readerr(party.events, &entry, 0));
    return {.subject = entry.fid,
            .error = entry.err,
            .data = {static_cast<char*>(entry.err_data), entry.err_data_size}};
  }
  must(size);
  const auto& entry = *reinterpret_cast<const fi_eq_cm_entry*>(buffer.data());
  event.subject = entry.fid;
  event.info.reset(entry.info);
  event.data.assign(buffer.begin() + sizeof entry, buffer.begin() + size);
  return event;
}

class Connections : public OnLinks {
 protected:
  Connections() {
    must(fi_passive_ep(server.fabric, server.info.get(), &listener, nullptr));
    must(fi_pep_bind(server.keep(listener), &server.events->fid, 0));
    must(fi_listen(listener));
    name = Party::name_of(&listener->fid);
  }

  static void connected(fi_info& hints) { hints.ep_attr->type = FI_EP_MSG; }

  Party server{connected};
  Party client{connected};
  fid_pep* listener = nullptr;
  sockaddr_in name{};
};
ON_EACH_LINK(Connections);

TEST_P(Connections, CarryPrivateDataAndMessagesUntilShutDown) {
  EXPECT_EQ(fi_inject(client.endpoint, "", 0, 0), -FI_EOPBADSTATE);
  must(fi_connect(client.endpoint, &name, "knock", 5));
  const Event request = next_event(server);
  ASSERT_EQ(std::tuple(request.type, request.subject, request.data),
            std::tuple(FI_CONNREQ, &listener->fid, "knock"));
  server.close(&listener->fid);  // The request outlives it.
  fid_ep* accepted = server.open_endpoint(request.info.get());
  must(fi_accept(accepted, "in", 2));
  // At once, so that it comes before any request that the caller goes on to make.
  fid_t queue = &server.events->fid;
  EXPECT_EQ(fi_trywait(server.fabric, &queue, 1), -FI_EAGAIN);
  EXPECT_EQ(next_event(server).type, FI_CONNECTED);
  const Event answer = next_event(client);
  EXPECT_EQ(std::tuple(answer.type, answer.data), std::tuple(FI_CONNECTED, "in"));
  sockaddr_in peer{};
  std::size_t size = sizeof peer;
  must(fi_getpeer(accepted, &peer, &size));
  EXPECT_EQ(peer.sin_port, client.name().sin_port);

  std::string buffer = "..";
  must(fi_recv(accepted, buffer.data(), 1, nullptr, 0, nullptr));
  must(fi_recv(accepted, &buffer[1], 1, nullptr, 0, nullptr));
  must(fi_inject(client.endpoint, "a", 1, 0));
  must(fi_shutdown(client.endpoint, 0));
  const Event end = next_event(server);
  EXPECT_EQ(std::tuple(end.type, end.subject), std::tuple(FI_SHUTDOWN, &accepted->fid));
  EXPECT_EQ(server.received().err, 0);
  EXPECT_EQ(server.received().err, FI_ECANCELED);
  EXPECT_EQ(buffer, "a.");
  must(fi_inject(accepted, "", 0, 0));
  EXPECT_EQ(server.sent().err, FI_ENOTCONN);
}

TEST_P(Connections, DeliverWhatWasInjectedBeforeAShutdown) {
  client.info->tx_attr->msg_order |= FI_ORDER_SAW;
  fid_ep* caller = client.open_endpoint();
  must(fi_connect(caller, &name, nullptr, 0));
  fid_ep* accepted = server.open_endpoint(next_event(server).info.get());
  std::string memory = "..";
  server.expose(memory.data(), 1, 7);
  must(fi_recv(accepted, &memory[1], 1, nullptr, 0, nullptr));
  must(fi_accept(accepted, nullptr, 0));
  ASSERT_EQ(next_event(client).type, FI_CONNECTED);
  must(fi_inject_write(caller, "a", 1, 0, 0, 7));
  must(fi_inject(caller, "b", 1, 0));
  must(fi_shutdown(caller, 0));
  EXPECT_EQ(server.received().err, 0);
  EXPECT_EQ(memory, "ab");
}

TEST_P(Connections, PrivateDataAndDatagramsBeyondTheirLimitsAreRefused) {
  const Party datagrams([](fi_info& hints) {
    hints.caps = FI_MSG;
    hints.ep_attr->type = FI_EP_DGRAM;
  });
  const fi_addr_t itself = datagrams.meet(datagrams.name());
  const std::string text = text_of(65'537);
  const MemoryCap cap(64);
  EXPECT_EQ(fi_send(datagrams.endpoint, text.data(), text.size(), nullptr, itself, nullptr), -FI_EMSGSIZE);
  EXPECT_EQ(fi_connect(client.endpoint, &name, text.data(), 1025), -FI_EINVAL);
  must(fi_connect(client.endpoint, &name, text.data(), 1024));
  EXPECT_EQ(next_event(server).data, text.substr(0, 1024));
}

TEST_P(Connections, ARejectionCarriesPrivateData) {
  must(fi_connect(client.endpoint, &name, nullptr, 0));
  const Event request = next_event(server);
  must(fi_reject(listener, request.info->handle, "no", 2));
  EXPECT_EQ(fi_reject(listener, request.info->handle, nullptr, 0), -FI_EINVAL);
  const Event answer = next_event(client);
  EXPECT_EQ(std::tuple(answer.error, answer.subject, answer.data),
            std::tuple(FI_ECONNREFUSED, &client.endpoint->fid, "no"));
}

TEST_P(Connections, AreRefusedWhereNobodyListensOrAccepts) {
  must(fi_connect(client.endpoint, &name, nullptr, 0));
  server.close(&server.open_endpoint(next_event(server).info.get())->fid);
  EXPECT_EQ(next_event(client).error, FI_ECONNREFUSED);
  server.close(&listener->fid);
  must(fi_connect(client.open_endpoint(), &name, nullptr, 0));
  const Event answer = next_event(client);
  EXPECT_EQ(answer.error, FI_ECONNREFUSED);
  EXPECT_THAT(answer.data, testing::HasSubstr("refused"));
}

}  // namespace
}  // namespace weft::test
