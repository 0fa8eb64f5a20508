/* Preloaded into a program, it sends SIGTERM while a draft has a name. With WITHOUT_LINKS it also
   stands for a file system that cannot link a nameless draft. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  if (!getenv("WITHOUT_LINKS")) return syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
  errno = EPERM;
  return -1;
}

int rename(const char* from, const char* to) {
  kill(getpid(), SIGTERM);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
