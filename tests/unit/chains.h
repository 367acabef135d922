/* Builds a fused Read from a line of text, for tests of the core without GStreamer. */
#pragma once

#include "fusion/fusion.h"

/* Steps are joined by " ! " and settings by spaces; '_' in a tensor's name stands for a space.
 *   FORMAT w= h= [slots= left= top= centred= full=]
 *   resize w= h= [x= y= cw= ch= px= py= pw= ph= method= aa= turn= move= boxes= field= weigh=]
 *   warp w= h= [boxes= scale= tilt= lens= method= aa=]
 *   convert FORMAT [full= matrix= std= tone=]
 *   filter NAME [sigma= radius= kw= kh= kernels= border= expand=]
 *   measure [which=] */
FusionOp *chain_parse(const char *line);
