#include "tests/unit/test.h"

#include "common/base/alloc.h"
#include "common/redis/url.h"

static const char *or_empty(const char *text) { return text ? text : ""; }

static struct redis_url parsed(const char *text) {
    struct redis_url url;
    struct error err;
    if (!redis_url_parse(span_of(text), &url, &err)) fail_msg("%s: %s", text, err.message);
    return url;
}

TEST(every_form_is_read_and_printed_without_credentials) {
    static const struct {
        const char *text, *printed, *user, *password;
    } cases[] = {
        {"redis://cache", "redis://cache:6379", "", ""},
        {" REDIS://cache:7000/ \n", "redis://cache:7000", "", ""},
        {"redis://:pw@cache/3", "redis://cache:6379/3", "", "pw"},
        {"redis://pw@cache", "redis://cache:6379", "", "pw"},
        {"redis://ann:@cache", "redis://cache:6379", "ann", ""},
        {"redis://a%40b:p%2F%25:@#+@cache", "redis://cache:6379", "a@b", "p/%:@#+"},
        {"redis://ann@cache?password=a@b&db=4", "redis://cache:6379/4", "ann", "a@b"},
        {"rediss://[::1]:6380", "rediss://[::1]:6380", "", ""},
        {"valkeys://[2001:db8::2]", "rediss://[2001:db8::2]:6379", "", ""},
        {"redis://a:1,b, c:3", "redis://a:1,b:6379,c:3", "", ""},
        {"unix:///run/my%20redis.sock", "unix:///run/my%20redis.sock", "", ""},
        {"unix://ann:pw@/run/r@1.sock?db=2", "unix:///run/r%401.sock?db=2", "ann", "pw"},
        {"redis+sentinel://a,b:5/main", "redis+sentinel://a:26379,b:5/main", "", ""},
        {"rediss+sentinel://:pw@a/main/2", "rediss+sentinel://a:26379/main/2", "", "pw"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct redis_url url = parsed(cases[i].text);
        struct buffer printed = {0};
        redis_url_print(&url, &printed);
        assert_string_equal(buffer_text(&printed), cases[i].printed);
        assert_string_equal(or_empty(url.login.user), cases[i].user);
        assert_string_equal(or_empty(url.login.password), cases[i].password);
        buffer_free(&printed);
        redis_url_free(&url);
    }
}

TEST(sentinels_have_a_login_of_their_own) {
    struct redis_url url = parsed("redis+sentinel://:data@a/main?sentinel_user=watch&sentinel_password=w%26");
    assert_string_equal(url.login.password, "data");
    assert_string_equal(url.sentinel_login.user, "watch");
    assert_string_equal(url.sentinel_login.password, "w&");
    redis_url_free(&url);
}

TEST(a_lone_word_is_the_user_when_the_password_comes_from_a_file) {
    struct redis_url url = parsed("redis://ann@cache");
    redis_url_set_password(&url, SPAN("filed"));
    assert_string_equal(url.login.user, "ann");
    assert_string_equal(url.login.password, "filed");
    redis_url_free(&url);
}

TEST(a_bad_url_is_explained_without_quoting_it) {
    static const char *const cases[][2] = {
        {"hush:6379", "must start with redis://"},
        {"redis://", "host is missing"},
        {"redis://:hush@", "host is missing"},
        {"redis://ann:hush", "port"},
        {"redis://a:65536", "port"},
        {"redis://::1", "brackets"},
        {"redis://[::1", "closing ]"},
        {"redis://a b", "host must be"},
        {"redis://a/hush", "database"},
        {"redis://a/-1", "database"},
        {"redis://:hush/hush@a", "%2F"},
        {"redis://:hush%zz@a", "%25"},
        {"redis://:hush%00@a", "other than 00"},
        {"redis://a?hush=1", "only parameters"},
        {"redis://a?sentinel_password=hush", "only parameters"},
        {"redis+sentinel://a:1", "name is missing"},
        {"unix://hush.sock", "absolute path"},
        {"redis://a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q", "more than 16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct redis_url url;
        struct error err;
        assert_false(redis_url_parse(span_of(cases[i][0]), &url, &err));
        assert_int_equal(err.kind, ERROR_INPUT);
        assert_contains(err.message, cases[i][1]);
        assert_null(strstr(err.message, "hush"));
    }
}
