/* The properties of fusedwarp. */
#include "warp.h"

static void add_array(GstFusedTransformClass *klass, gsize offset, int depth, const char *name,
                      const char *nick, const char *blurb) {
  fused_class_add_property(klass, offset, fused_param_spec_array(name, nick, blurb, depth));
}

static void add_map_properties(GstFusedTransformClass *klass) {
  add_array(klass, offsetof(FusedWarp, quads), 2, "quads", "Quads",
            "<<x0,y0,x1,y1,x2,y2,x3,y3>,...>: the source points of each slot's outer corners, "
            "clockwise from the top left");
  add_array(klass, offsetof(FusedWarp, matrices), 2, "matrices", "Matrices",
            "<<6 or 9 numbers>,...>, from source to output, as OpenCV's warpAffine and "
            "warpPerspective take them");
  add_array(klass, offsetof(FusedWarp, template), 2, "template", "Template",
            "<<x,y>,...>: where the landmarks of roi-type's boxes belong in a slot, as OpenCV "
            "counts pixels");
  fused_class_add_property(klass, offsetof(FusedWarp, angle),
                           g_param_spec_double("angle", "Angle",
                                               "Degrees, clockwise about the centre", -G_MAXDOUBLE,
                                               G_MAXDOUBLE, 0, FUSED_PARAM_CONTROLLABLE));
}

static void add_lens_properties(GstFusedTransformClass *klass) {
  static const GEnumValue lenses[] = {{FUSION_PINHOLE, "As cv2.undistort", "pinhole"},
                                      {FUSION_FISHEYE, "As cv2.fisheye", "fisheye"},
                                      {0}};
  add_array(klass, offsetof(FusedWarp, camera_matrix), 1, "camera-matrix", "Camera matrix",
            "<fx,fy,cx,cy> of the camera to undistort, as OpenCV calibrates it");
  add_array(klass, offsetof(FusedWarp, distortion), 1, "distortion", "Distortion",
            "OpenCV's coefficients: <k1,k2,p1,p2,k3,k4,k5,k6> or its start, or <k1,k2,k3,k4> for "
            "a fisheye");
  add_array(klass, offsetof(FusedWarp, new_camera_matrix), 1, "new-camera-matrix",
            "New camera matrix", "<fx,fy,cx,cy> of the output (empty: camera-matrix)");
  fused_class_add_property(klass, offsetof(FusedWarp, lens),
                           fused_param_spec_enum("lens", "Lens",
                                                 "The model of camera-matrix's lens",
                                                 "GstFusedLensModel", lenses, FUSION_PINHOLE));
}

void fused_warp_add_properties(GstFusedTransformClass *klass) {
  static const GEnumValue methods[] = {
      {FUSION_NEAREST, "The nearest sample", "nearest-neighbour"},
      {FUSION_BILINEAR, "Bilinear", "bilinear"},
      {FUSION_BICUBIC, "Bicubic", "bicubic"},
      {FUSION_NEAREST, "The same as nearest-neighbour", "nearest"},
      {FUSION_NEAREST, "The same as nearest-neighbour", "nearest-neighbor"},
      {FUSION_BILINEAR, "linear", "bilinear"},
      {FUSION_BICUBIC, "The same as bicubic", "cubic"},
      {0}};
  fused_slots_add_properties(klass);
  add_map_properties(klass);
  add_lens_properties(klass);
  fused_class_add_property(klass, offsetof(FusedWarp, method),
                           fused_param_spec_enum("method", "Method", "The resampling filter",
                                                 "GstFusedWarpMethod", methods, FUSION_BILINEAR));
  fused_class_add_property(
      klass, offsetof(FusedWarp, antialias),
      g_param_spec_boolean("antialias", "Antialias",
                           "Average up to 8x8 samples for each pixel of a slot that shrinks", FALSE,
                           FUSED_PARAM));
}
