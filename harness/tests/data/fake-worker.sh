#!/bin/sh
# A worker whose figures are scripted. It behaves as the name that it is called by says.
behaviour=${0##*/}
protocol=2 definition=first ns=1000 calls=4 round=0
case $behaviour in
  slower) ns=1100 calls=5 ;;
  gross) ns=12000 ;;
  shifted) ns=1034 ;;
  redefined) definition=second ;;
  newer) protocol=3 ;;
  stranger) echo "usage: stranger FILE"; exit 2 ;;
  erratic)
    # Faster in one round and slower in the next, but never so far that it would look gross.
    [ -f "$0.round" ] && read -r round <"$0.round"
    echo $((round + 1)) >"$0.round"
    ns=$((800 + round % 2 * 450)) ;;
esac

# A thousand samples of 100 ns.
latency='"steady":true,"latency":{"mean":100,"p50":100,"p99":100,"p999":100,"histogram":"HISTEwAAAAQAAAAAAAAAAgAAAAAAAAABAAAEAAAAAAA/8AAAAAAAAMcB0A8="}'

echo "{\"hello\":{\"protocol\":$protocol}}"
read -r _assignment
echo "{\"ready\":{\"definition\":\"$definition\",\"backend\":\"fake\"}}"
while read -r request; do
  case $behaviour:$request in
    crashing:*) echo "my last words" >&2; kill -KILL $$ ;;
    hanging:*) ;;
    lying:*) echo '{"failed":{"kind":"wrong_bytes","message":"byte 3 differs"}}' ;;
    *turn*) echo '{"slice":{"operations":1000,"elapsed":{"secs":0,"nanos":250000000}}}' ;;
    *) echo "{\"figures\":{\"operations\":1000,\"elapsed_ns\":${ns}000,\"cpu_ns\":${ns}000,\"system_calls\":${calls}000,$latency}}" ;;
  esac
done
