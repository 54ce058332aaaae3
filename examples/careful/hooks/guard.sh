#!/bin/sh
if grep -q 'git reset --hard'; then
  echo "That would discard uncommitted work." >&2
  exit 2
fi
