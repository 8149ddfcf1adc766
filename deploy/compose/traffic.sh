#!/bin/sh
# Usage: traffic.sh URL ROUNDS
# Plays people, real crawlers and fakes against the sample, about one round a second.
url=$1

# Usage: visit HOST USER-AGENT ADDRESS PATH
visit() {
    curl -s -o /dev/null -m 5 -H "Host: $1" -A "$2" -H "X-Forwarded-For: $3" "$url$4"
}

browser="Mozilla/5.0 (X11; Linux x86_64; rv:146.0) Gecko/20100101 Firefox/146.0"
for round in $(seq "$2"); do
    n=$((round % 100 + 1))
    for host in shop.example blog.example; do
        visit $host "$browser" 198.51.100.$n /
        visit $host Googlebot/2.1 192.0.2.$n /
        visit $host Googlebot/2.1 203.0.113.$n "/search?q=$n"
        visit $host GPTBot/1.4 192.0.2.$((n + 128)) /
        visit $host AhrefsBot/7.0 203.0.113.$n /
        [ $((n % 3)) = 0 ] || visit $host ClaudeBot/1.0 203.0.113.$n /
        [ $((n % 20)) -gt 5 ] || visit $host Bytespider 203.0.113.$n /
    done
    visit shop.example "$browser" "2001:db8:$n::1" "/search?q=$n"
    visit shop.example "$browser" "2001:db8:ffff:$n::1" /archive-all/
    sleep 1
done
