# A user's project that does not enable C++.
cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES C)
find_package(gputime 0.1 REQUIRED)
add_executable(from_c ../project/main.c)
target_link_libraries(from_c PRIVATE gputime::gputime)
