// How a run measures.
#pragma once

struct Settings {
  bool is_small = false;
  bool checks_only = false;
  bool finds_pick = false;  // of the default build, at the full size
  int repeats = 15;
  int time_limit = 0, hang_limit = 0;  // in seconds; 0 if not given
};
