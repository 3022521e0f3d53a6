#include <netinet/in.h>
#include <unistd.h>

#include "cli/up/ports.h"
#include "tests/unit/test.h"

TEST(the_preferred_port_is_chosen_unless_something_listens_there) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(server, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(server, 1), 0);
    assert_int_equal(getsockname(server, (struct sockaddr *)&address, &size), 0);
    int port = ntohs(address.sin_port);

    int instead = port_choose(port);
    assert_true(instead > 0 && instead != port);
    close(server);
    assert_int_equal(port_choose(port), port);
}
