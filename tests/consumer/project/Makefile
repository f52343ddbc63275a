# The same project, built with pkg-config. CUDA_LIB is the directory of the CUDA runtime.
NVCC ?= nvcc
flags = $(shell pkg-config --cflags --libs $(1))

all: with_cudart with_cudart_static from_c $(if $(filter Fortran,$(EXTRA_LANGUAGES)),from_fortran)

main.o: main.cpp
	$(CXX) -c $< $(shell pkg-config --cflags gputime)
with_cudart: main.o
	$(CXX) -o $@ $< $(call flags,gputime) -L$(CUDA_LIB) -lcudart
with_cudart_static: main.o
	$(NVCC) -o $@ $< $(call flags,gputime)
with_kernels: kernels.cpp
	$(NVCC) -o $@ $< $(call flags,gputime-kernels)
from_c: main.c
	$(CC) -o $@ $< $(call flags,gputime)
from_fortran: main.f90
	$(FC) -o $@ $< $(call flags,gputime-fortran)
