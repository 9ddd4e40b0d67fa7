#map = affine_map<(d0) -> (d0 + 1)>
func.func @one(%a: i32) -> i32 {
  %c = arith.constant 1 : i32
  %d = arith.constant 1 : i32
  %x = arith.addi %a, %c : i32
  %y = arith.addi %x, %d : i32
  return %y : i32
}
func.func @two(%m: memref<8xf32>, %v: f32) {
  affine.for %i = 0 to 7 {
    %j = affine.apply #map(%i)
    memref.store %v, %m[%j] : memref<8xf32>
  }
  return
}
func.func private @decl(i32)
