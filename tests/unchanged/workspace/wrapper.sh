#!/bin/sh
echo "$@" >> "$WRAPPER_LOG"
exec "$@"
