/* Goes only into the text that ccache hashes. Because this file mentions __TIME__, ccache makes no direct hits,
   which would not notice a new profile or variable. */
enum { CLANGPASS_STEERING };
