// Right: with -g and the plugin it compiles, as stock does. SI Whole Quad Mode is the pass at risk.
#define K extern "C" __attribute__((global))
#define D __attribute__((device))
#define B(x) __builtin_amdgcn_##x
typedef float F4 __attribute__((ext_vector_type(4)));
D int wwm(int) __asm("llvm.amdgcn.strict.wwm.i32");
D int inact(int,int) __asm("llvm.amdgcn.set.inactive.i32");
K __attribute__((amdgpu_flat_work_group_size(1,1024))) void k(const float* p,float*q,float* o,const int*__restrict c,int n){
__attribute__((shared)) float L[1024],M[1024];int t=B(workitem_id_x)();
float f0=p[t+0];float f1=p[t+64];float f2=p[t+128];float f3=f0*3.5f;float f4=f1*4.5f;float f5=f2*5.5f;float f7=f1*7.5f;int i0=c[t+0];int i1=c[t+64];int i2=c[t+128];F4 v7=((const F4*)p)[t+448];
if(n>55){
{}

#pragma nounroll
for(int k2=0;k2<(t&7)+n;k2++){
((volatile float*)L)[(i1&511)]=f1;
}
if(i2&4){
{int w=inact(i1,0);w+=B(update_dpp)(0,w,0x111,15,15,false);i2+=wwm(w);}
f4=f7*f0+f5;
v7+=*(const F4*)&p[(t+896)*4];
}
}

#pragma nounroll
for(int k1=0;k1<n;k1++){L[(i0&511)]=f5;
if(i0&4){
}else{
}
i0=B(ds_bpermute)(i2,i0);
f5=f2*f4+f3;
}
}
